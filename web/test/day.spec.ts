import { expect, type Page } from "@playwright/test";
import { clickButton, fillFields, fillJobForm, getStateBadge, getTextField, saveScreenshots, test } from "./fixtures";

/** An order system's export: a title row, headings of its own, semicolons, decimal commas, and no depot. */
function generateOrderExport(orderCount: number, seed: number): string {
  let state = seed;
  const getRandomInteger = (bound: number) => (state = (state * 48271) % 2147483647) % bound;
  const getCoordinate = (minimum: number, span: number) =>
    (minimum + getRandomInteger(span * 1e5) / 1e5).toFixed(5).replace(".", ",");
  const rows = Array.from({ length: orderCount }, (_, index) => [
    String(index + 1).padStart(5, "0"),
    `${["Bakery", "Café", "Clinic", "Kiosk"][index % 4]} ${index + 1}`,
    `Canal Street ${1 + getRandomInteger(200)}`,
    `030 555 ${String(index).padStart(4, "0")}`,
    getCoordinate(52.02, 0.125),
    getCoordinate(4.93, 0.25),
    5 + getRandomInteger(40),
    1 + getRandomInteger(3),
    [";", "08:00;12:00", "12:00;16:00"][getRandomInteger(3)],
    index % 9 ? "" : "Use the back door",
  ]);
  const header = "Docket;Consignee;Street;Tel;GPS N;GPS E;Gross kg;Colli;Not before;Not after;Remarks";
  return ["Open orders", header, ...rows.map((row) => row.join(";"))].join("\r\n");
}

async function fillVehicleRow(page: Page, rowNumber: number, cells: Record<string, string>) {
  const row = page.getByRole("group", { name: `Vehicle row ${rowNumber}` });
  for (const [name, value] of Object.entries(cells)) await row.getByLabel(name).fill(value);
}

test("an unedited export of 250 orders becomes drivers' sheets, and tomorrow's needs no setup", async ({
  page,
  server,
}) => {
  const url = await server.start();
  await page.goto(url);
  await saveScreenshots(page, "day-1-empty");
  await fillJobForm(page, "monday.csv", generateOrderExport(250, 1));
  await expect(page.getByRole("list", { name: "Columns of the stops" })).toContainText("Bakery 1");
  await saveScreenshots(page, "day-2-chosen");
  for (const [name, label] of Object.entries({
    Docket: "Id or name",
    "GPS N": "Latitude",
    "GPS E": "Longitude",
    "Gross kg": "Amount to deliver",
    Colli: "Amount to deliver",
  }))
    await page.getByRole("combobox", { name }).selectOption({ label });
  await expect(getTextField(page, "Capacity, Colli")).toBeVisible();
  await saveScreenshots(page, "day-3-columns");

  // docs/dashboard.png is the screenshot day-5-plan-light.png, which needs a converged plan.
  const searchTime = process.env.SCREENSHOTS ? "5" : "0.5";
  await fillFields(page, { Latitude: "52.09", Longitude: "5,05", Service: "4", "Search time": searchTime });
  await expect(getTextField(page, "Speed")).toHaveAccessibleDescription(/needs a speed/);
  await fillFields(page, { Speed: "30" });
  await clickButton(page, "A table of types");
  const shift = { "Shift start": "7:30", "Shift end": "5pm" };
  await fillVehicleRow(page, 1, { Count: "8", "Gross kg": "900", Colli: "80", ...shift });
  await clickButton(page, "Add a vehicle");
  await fillVehicleRow(page, 2, { Name: "Truck", "Gross kg": "2 500", Colli: "200", ...shift });
  await expect(page.getByText("250 stops, ready")).toBeVisible();
  await saveScreenshots(page, "day-4-ready");
  await clickButton(page, "Solve");
  await expect(getStateBadge(page)).toHaveText("Finished");
  await expect(page.locator(".job-summary")).toContainText("250 stops");
  await saveScreenshots(page, "day-5-plan");

  await clickButton(page, "Print drivers' sheets");
  await saveScreenshots(page, "day-6-sheets");
  await page.emulateMedia({ media: "print" });
  await expect(page.getByRole("navigation")).toBeHidden();
  const sheetText = (await page.getByRole("article").allInnerTexts()).join("\n");
  expect(sheetText.match(/030 555 \d{4}/g)).toHaveLength(250);
  expect(sheetText).toMatch(/00001.*Bakery 1.*030 555 0000.*Use the back door/);
  await page.emulateMedia({ media: "screen" });

  // Another tab has no draft, as on the next day.
  await page.evaluate(() => sessionStorage.clear());
  await page.goto(url);
  await expect(page.getByText("The columns, depot, vehicles and rules of monday.csv")).toBeVisible();
  await saveScreenshots(page, "day-7-remembered");
  await fillJobForm(page, "tuesday.csv", generateOrderExport(240, 2));
  await expect(page.getByText("Filled in with the columns, depot, vehicles and rules of monday.csv")).toBeVisible();
  await expect(page.getByText("240 stops, ready")).toBeVisible();
  await saveScreenshots(page, "day-8-tomorrow");
});
