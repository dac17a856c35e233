import { readFileSync } from "node:fs";
import { expect } from "@playwright/test";
import { clickButton, getStateBadge, test } from "./fixtures";
import { countJobs, doubleClickButton, openJob, quickSettings, readExample, submitJob } from "./jobs";

test("a double click on Stop and keep or on Carry on acts once", async ({ page, server }) => {
  await server.start();
  const settings = { method: "refine", timeLimit: "600s" };
  await openJob(page, server, await submitJob(server, { file: readExample("town.vrp"), settings }), "Running");
  await doubleClickButton(page, "Stop and keep", () => expect(getStateBadge(page)).toHaveText("Stopped"));
  await doubleClickButton(page, "Carry on", () => expect(page.getByText("Stop and keep")).toBeVisible());
  await expect(page.getByRole("navigation", { name: "Jobs" }).locator(".badge")).toHaveText(["Running", "Stopped"]);
  await clickButton(page, "Stop and keep");
  await expect(getStateBadge(page)).toHaveText("Stopped");
  await page.getByRole("button", { name: "Carry on" }).dblclick();
  await expect(getStateBadge(page)).toHaveText("Running");
  expect(await countJobs(server)).toBe(3);
});

test("an action's error goes away once the server is back, and a workbook downloads", async ({ page, server }) => {
  await server.start();
  await openJob(page, server, await submitJob(server, { file: readExample("town.vrp"), settings: quickSettings }));
  await expect(page.getByLabel("Compare with")).toBeVisible();
  await server.kill();
  await clickButton(page, "Carry on");
  await expect(page.locator(".actions").getByRole("alert")).toHaveText("The server can't be reached.");
  await server.start();
  await expect(page.getByRole("alert")).toHaveCount(0);

  await page.getByText("Download").click();
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("(.xlsx)").click()]);
  expect(download.suggestedFilename()).toBe("town-plan.xlsx");
  expect(readFileSync(await download.path(), "latin1")).toMatch(/^PK.*xl\/workbook\.xml/s);
});
