// Creates and reads jobs through the JSON API, for tests that do not concern the form.
import { readFileSync } from "node:fs";
import { expect, type Page } from "@playwright/test";
import { getStateBadge, type TestServer } from "./fixtures";

export const quickSettings = { method: "refine", timeLimit: "0.2s" };

export async function callJobService(server: TestServer, method: string, request: object) {
  const response = await fetch(`http://${server.address}/activeroute.v1.JobService/${method}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(request),
  });
  const text = await response.text();
  expect(response.ok, text).toBe(true);
  return JSON.parse(text);
}

export const readExample = (path: string) => ({ name: path, content: readFileSync(`../examples/${path}`, "base64") });
export const submitJob = async (server: TestServer, request: object): Promise<string> =>
  (await callJobService(server, "CreateJob", { request })).job.id;
export const countJobs = async (server: TestServer) => (await callJobService(server, "ListJobs", {})).jobs.length;

export async function openJob(page: Page, server: TestServer, id: string, state = "Finished") {
  await page.goto(`http://${server.address}/#/jobs/${id}`);
  await expect(getStateBadge(page)).toHaveText(state);
}

/** Double-clicks a button, and between the clicks waits until the first has had its effect. */
export async function doubleClickButton(page: Page, name: string, waitForEffect: () => Promise<unknown>) {
  await page.getByRole("button", { name, exact: true }).click();
  await waitForEffect();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
}
