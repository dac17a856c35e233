import { expect, type Page } from "@playwright/test";
import { getStateBadge } from "./fixtures";

/** Creates a job from a SolveRequest in JSON form, and opens it. */
export async function openJob(page: Page, url: string, request: object) {
  const response = await page.request.post(`${url}activeroute.v1.JobService/CreateJob`, {
    data: { request: { settings: { method: "refine", timeLimit: "0.2s" }, ...request } },
  });
  await expect(response).toBeOK();
  await page.goto(`${url}#/jobs/${(await response.json()).job.id}`);
}

/** Calls openJob, and waits until the job has finished. */
export async function openPlan(page: Page, url: string, request: object) {
  await openJob(page, url, request);
  await expect(getStateBadge(page)).toHaveText("Finished");
}

/** Returns a Problem in JSON form, with windows and attributes. Every tenth stop shares the previous one's address. */
export function generateDeliveryProblem(stopCount: number) {
  const stops = Array.from({ length: stopCount }, (_, i) => {
    const address = i % 10 === 9 ? i - 1 : i;
    const windowStart = 3600 * (8 + 2 * (address % 4));
    return {
      id: `A-${i}`,
      latLng: { lat: 52 + ((address * 0.754878) % 1) / 5, lng: 5 + ((address * 0.56984) % 1) / 3 },
      demand: [10 + (i % 50)],
      service: 300,
      windows: address % 3 ? [{ start: windowStart, end: windowStart + 7200 }] : [],
      attributes: [`${["Café", "Bakery", "Clinic"][i % 3]} ${i}`, `Dock Road ${address}`, `030 555 ${1000 + i}`],
    };
  });
  return {
    attributeNames: ["Customer", "Street", "Phone"],
    rules: { capacity: [900], dimensions: ["weight_kg"], speed: 8, start: 7.5 * 3600 },
    depot: { id: "depot", latLng: { lat: 52.1, lng: 5.15 } },
    stops,
  };
}
