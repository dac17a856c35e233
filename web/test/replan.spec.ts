import { expect, type Page } from "@playwright/test";
import { clickButton, getStateBadge, saveScreenshots, test } from "./fixtures";
import { callJobService, countJobs, doubleClickButton, openJob, quickSettings, readExample, submitJob } from "./jobs";

const getPendingEdits = (page: Page) => page.getByRole("group", { name: "Pending edits" }).getByRole("listitem");
const getChanges = (page: Page) => page.getByRole("region", { name: "What changed" });

async function pickStop(page: Page, label: string, query: string) {
  await page.getByLabel(label).fill(query);
  await page.getByLabel(label).press("Enter");
}

async function fillOrder(page: Page, fields: Record<string, string>) {
  const form = page.getByRole("form", { name: "New order" });
  for (const [label, value] of Object.entries(fields)) await form.getByLabel(label).fill(value);
}

test("a day is re-planned twice, with progress, an addition, a cancellation and a lock", async ({ page, server }) => {
  await server.start();
  const file = { ...readExample("day/orders.csv"), fleet: readExample("day/fleet.csv"), rules: { speed: 25 / 3.6 } };
  const morningId = await submitJob(server, { file, settings: quickSettings });
  await openJob(page, server, morningId);
  await clickButton(page, "Change the plan");
  await saveScreenshots(page, "replan-empty");
  await page.getByLabel("Time now").fill("8:45");
  await clickButton(page, "Mark all as planned");
  await pickStop(page, "Order to cancel or lock", "Florist North");
  await expect(page.getByText("It is marked as served")).toBeVisible();
  await pickStop(page, "Order to cancel or lock", "library north");
  await clickButton(page, "Cancel the order");
  await pickStop(page, "Order to cancel or lock", "Hotel North");
  await clickButton(page, "Cancel the order");

  await clickButton(page, "Add an order");
  await fillOrder(page, { "Order id": "0040", shop: "Bakery 12", "Deliver, weight": "1,200", "Window until": "soon" });
  await clickButton(page, "Add the order");
  await expect(page.locator(".order-form .field-error")).toHaveText([
    "Another stop has this id",
    "Enter a value",
    "Enter a value",
    /ambiguous/,
    /not a time/,
  ]);
  await saveScreenshots(page, "replan-order");
  await fillOrder(page, { "Order id": "0070", "Deliver, weight": "120", "Window until": "14:00" });
  await fillOrder(page, { Latitude: "5.07", Longitude: "52.1" });
  await page.getByRole("form", { name: "New order" }).getByLabel("Vehicle").selectOption("Late van");
  await clickButton(page, "Add the order");
  await page.reload();
  await getPendingEdits(page).filter({ hasText: "Hotel North" }).getByText("Undo").click();
  await expect(getPendingEdits(page)).toContainText([/^Add 0070/, /^Cancel 0047/, /^The time is 08:45/, /^Truck is/]);
  await expect(getPendingEdits(page).filter({ hasText: "Hotel North" })).toHaveCount(0);
  await clickButton(page, "Re-plan");
  await expect(page.getByRole("alert")).toHaveText(/^"0070" is at .* appear to be swapped$/);
  await saveScreenshots(page, "replan-pending");
  await clickButton(page, "Edit");
  await fillOrder(page, { Latitude: "52.1", Longitude: "5.07" });
  await clickButton(page, "Add the order");
  await doubleClickButton(page, "Re-plan", () => expect(getChanges(page)).toContainText("re-plan at 08:45"));
  await expect(getStateBadge(page)).toHaveText("Finished");
  await expect(getChanges(page).getByRole("listitem")).toContainText([
    /Added0070 Bakery 12Late van at 09:\d\d/,
    /Cancelled0047 Library NorthEast van at/,
  ]);
  await saveScreenshots(page, "replan-changes");
  expect(await countJobs(server)).toBe(2);

  await callJobService(server, "DeleteJob", { id: morningId });
  await page.reload();
  await expect(getChanges(page)).toContainText("no longer available");
  await clickButton(page, "Change the plan");
  const truckProgress = page.getByRole("group", { name: "Progress" }).getByLabel("Truck");
  await expect(truckProgress).not.toContainText("Has not left");
  await page.getByLabel("Time now").fill("8:30");
  await clickButton(page, "Mark all as planned");
  await expect(page.getByText("This plan was made at 08:45")).toBeVisible();
  await page.getByLabel("Time now").fill("14:00");
  await expect(page.getByText(/Marked as behind the plan: .*Late van/)).toBeVisible();
  await clickButton(page, "Re-plan");
  await expect(getChanges(page)).toContainText("re-plan at 14:00");
  await expect(getChanges(page).getByRole("listitem").first()).toContainText(/Newly left out.*→ left out: /);
  await expect(getChanges(page).getByRole("row", { name: "Cost" })).toContainText(/\d+ stops left out/);
  await saveScreenshots(page, "replan-late");
});

test("without a fleet or coordinates, a stop is locked and an order is added at a known address", async ({
  page,
  server,
}) => {
  await server.start();
  const stops = ["a", "b"].map((id) => ({ id }));
  const problem = { distances: [0, 10, 20, 30, 0, 5, 10, 50, 0], stops };
  await openJob(page, server, await submitJob(server, { problem, settings: quickSettings }));
  await clickButton(page, "Change the plan");
  for (const [stop, route] of Object.entries({ a: "Route 1", b: "Route 2" })) {
    await pickStop(page, "Order to cancel or lock", stop);
    await page.getByLabel("Lock to").selectOption({ label: route });
  }
  await clickButton(page, "Add an order");
  await fillOrder(page, { "Order id": "c" });
  await clickButton(page, "Add the order");
  await expect(page.getByText("the matrix has no other locations")).toBeVisible();
  await pickStop(page, "At the address of", "b");
  await clickButton(page, "Re-plan");
  await expect(page.getByRole("alert")).toContainText("The new order is not added yet");
  await clickButton(page, "Add the order");
  await clickButton(page, "Re-plan");
  await expect(getChanges(page).getByRole("row", { name: "Cost" })).toHaveText("Cost2555+120%");
  await expect(getChanges(page).getByRole("listitem")).toHaveText([
    "Addedc Vehicle 1",
    "Another vehicleb Route 1 → Vehicle 2",
  ]);
});
