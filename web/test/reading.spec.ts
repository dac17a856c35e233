// The timeline, the stop search, the drivers' sheets and the units of a plan.
import { once } from "node:events";
import { createServer } from "node:http";
import { expect, type Page } from "@playwright/test";
import { clickButton, saveScreenshots, test } from "./fixtures";
import { generateDeliveryProblem, openJob, openPlan } from "./plans";

const createWindow = (startHour: number, endHour: number) => ({ start: 3600 * startHour, end: 3600 * endHour });
const createStop = (id: string, lat: number, attributes: string[], fields: object) => ({
  id,
  latLng: { lat, lng: 5 },
  attributes,
  demand: [100],
  service: 600,
  ...fields,
});

// The locks and windows allow one plan. A leg of 0.1° is 11,120 m, and takes 20 minutes.
const morningProblem = {
  attributeNames: ["Customer", "Street", "Phone"],
  rules: { dimensions: ["weight_kg"], speed: 11_119.5 / 1200 },
  units: { cost: "€" },
  depot: { id: "hub", latLng: { lat: 52, lng: 5 }, service: 900 },
  fleet: [
    { id: "Truck", capacity: [900], shiftStart: 8 * 3600, fixedCost: 60 },
    { id: "Van", capacity: [300], shiftStart: 8 * 3600, fixedCost: 25.5, openEnd: true },
  ],
  stops: [
    createStop("0042", 52.1, ["Café Øst", "Mühlenstraße 3", "06-1234 5678"], {
      vehicle: "Truck",
      windows: [{ end: 8 * 3600 + 35 * 60 + 1 }],
    }),
    createStop("0043", 52.2, ["Bakery 120", "Dock Road 1"], { vehicle: "Truck", windows: [createWindow(10, 11)] }),
    createStop("0044", 52.2, ["Bakery 12", "Dock Road 1"], { vehicle: "Van", pickup: [40] }),
    createStop("0045", 52.2, ["Foundry 7", "Dock Road 1"], { demand: [5000] }),
  ],
};

const getResults = (page: Page) => page.locator(".stop-search li strong");
const getTimelineRow = (page: Page, name: string) => page.locator(".timeline-row", { hasText: name });

test("a plan has a timeline, arrival times and units, and a search selects a stop in each view", async ({
  page,
  server,
}) => {
  await openPlan(page, await server.start(), { problem: morningProblem });
  await expect(page.locator(".metrics > div")).toHaveText([
    "Cost€85.501 stop left out",
    "Served3 of 4 stops",
    "Routes2",
    "Distance66.7 km",
    "Schedule08:00–10:50",
  ]);
  await expect(page.locator(".routes tbody tr").first()).toContainText(
    "44.5 km08:00–10:502 h 50 min€60.00200 / 900 kg0042 (08:35) → 0043 (09:05)",
  );
  // The axis is 180 minutes from 08:00, and 1,000 units wide.
  for (const [activity, expected] of Object.entries({
    service: ["0+15", "35+10", "120+10"],
    driving: ["15+20", "45+20", "130+40"],
    waiting: ["65+55"],
    windows: ["0+35", "120+60"],
  })) {
    const path = await getTimelineRow(page, "Truck").locator(`.${activity}`).getAttribute("d");
    const bars = [...path!.matchAll(/M(\S+) \d+h([\d.]+)/g)].map((match) => match.slice(1));
    expect(bars.map((bar) => bar.map((x) => Math.round(0.18 * Number(x))).join("+"))).toEqual(expected);
  }
  await saveScreenshots(page, "plan");
  const track = getTimelineRow(page, "Truck").locator(".timeline-track");
  await track.hover({ position: { x: (await track.boundingBox())!.width / 2, y: 10 } });
  await expect(page.getByRole("tooltip")).toContainText("Truck, stop 2, arrives 09:05, waits 55 minWindow 10:00–11:00");
  await page.mouse.move(0, 0);

  const searchBox = page.getByLabel("Find a stop");
  for (const [query, expected] of Object.entries({
    "CAFE OST": ["0042"],
    "bakery  12": ["0044", "0043"],
    muhlenstrasse: ["0042"],
    "0612345678": ["0042"],
    "dock foundry": ["0045"],
    "10:00-11:00": ["0043"],
    "5000": ["0045"],
    "52,10": ["0042"],
    hub: [],
  })) {
    await searchBox.fill(query);
    await expect(getResults(page), query).toHaveText(expected);
  }
  await searchBox.fill("foundry");
  await expect(page.locator(".unassigned-stops .selected")).toContainText("0045");
  await expect(page.locator(".map-view canvas")).toHaveAttribute("data-selected-stop", "4");

  await searchBox.fill("bakery");
  await searchBox.press("Enter");
  await expect(page.locator(".map-view canvas")).toHaveAttribute("data-selected-stop", "2");
  await expect(page.locator(".itinerary .selected")).toContainText(
    "11.1 km20 min09:05wait 55 min10:00–11:0010:10100 kgempty",
  );
  await expect(page.locator(".timeline-caption")).toContainText("0043 Bakery 120");
  await saveScreenshots(page, "search");
  await getTimelineRow(page, "Truck").getByRole("button").press("ArrowLeft");
  await expect(page.locator(".stop-search .selected")).toContainText("Phone 06-1234 5678");
});

test("stops at one address are each shown, on the map and at 390 px", async ({ page, server }) => {
  await openPlan(page, await server.start(), { problem: morningProblem });
  // The shared address is the northernmost position, and the map fits the nodes with 36 pixels of padding.
  const map = page.locator(".map-view");
  const position = { x: (await map.boundingBox())!.width / 2, y: 36 };
  await expect(page.locator("canvas[data-routes]")).toBeVisible();
  const ringColors = await map.locator("canvas").evaluate((canvas: HTMLCanvasElement, { x, y }) => {
    const context = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d")!;
    context.drawImage(canvas, 0, 0);
    return [8, -8].map(
      (offset) =>
        `rgb(${context
          .getImageData(x, y + offset, 1, 1)
          .data.slice(0, 3)
          .join(", ")})`,
    );
  }, position);
  for (const [i, color] of ringColors.entries())
    await expect(page.locator(".routes .route-swatch").nth(i)).toHaveCSS("background-color", color);
  await map.hover({ position });
  await expect(page.getByRole("tooltip").locator(".stop-summary")).toHaveText([
    /0043.*Truck, stop 2, arrives 09:05/,
    /0044.*Van, stop 1, arrives 08:55/,
    /0045.*Left out/,
  ]);
  for (const id of ["0043", "0044", "0045"]) {
    await map.click({ position, delay: 1 });
    await expect(page.locator(".stop-search .selected strong")).toHaveText(id);
  }
  await page.locator(".stop-details").getByRole("button", { name: "0043" }).click();

  await page.setViewportSize({ width: 390, height: 800 });
  for (const cell of [page.locator(".stop-sequence").first(), page.locator(".itinerary .selected")]) {
    await expect(cell).toContainText("0043");
    await cell.evaluate((element) => window.scrollBy(0, element.getBoundingClientRect().top - 100));
    await expect(cell).toBeInViewport({ ratio: 1 });
  }
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(390);
});

test("each driver's sheet is printed on its own page", async ({ page, server }) => {
  await openPlan(page, await server.start(), { problem: morningProblem });
  const countPdfPages = async () =>
    (await page.pdf({ format: "A4" })).toString("latin1").match(/\/Type \/Page\b/g)!.length;
  await clickButton(page, "Print drivers' sheets");
  await expect(page.getByText("1 stop left out, and on no sheet")).toBeVisible();
  await expect(page.locator(".driver-sheet").first().locator("tbody tr")).toHaveText([
    "StarthubPosition 52.00000, 5.0000008:0008:15200 kg",
    "10042Customer Café ØstStreet Mühlenstraße 3Phone 06-1234 567811.1 km20 min08:35by 08:3508:45100 kg100 kg",
    /^20043/,
    "EndhubPosition 52.00000, 5.0000022.2 km40 min10:50",
  ]);
  await saveScreenshots(page, "sheets");
  expect(await countPdfPages()).toBe(2);
  await page.getByLabel("Sheets for").selectOption("Van");
  await expect(page.locator(".driver-sheet tbody tr")).toHaveText([/^Start/, /^10044.*100 kg40 kg40 kg$/]);
  expect(await countPdfPages()).toBe(1);
  await page.evaluate(() => (window.print = () => void (document.title = "printed")));
  await page.getByRole("button", { name: "Print", exact: true }).press("Enter");
  await expect(page).toHaveTitle("printed");
  await clickButton(page, "Back to the plan");
  await expect(page.getByRole("button", { name: "Print drivers' sheets" })).toBeFocused();
});

test("a plan with no times or coordinates has no empty columns, and can be searched", async ({ page, server }) => {
  const stops = [{ id: "a", demand: [1] }];
  await openPlan(page, await server.start(), { problem: { distances: [0, 7, 5, 0], stops, rules: { capacity: [3] } } });
  await expect(page.locator(".metrics > div").first()).toHaveText("Cost12distance, in the file's unit");
  await page.getByLabel("Find a stop").fill("A");
  await expect(page.locator(".itinerary thead th")).toHaveText(["No.", "Stop", "Drive", "Deliver", "On board"]);
  await expect(page.locator(".timeline, .map")).toHaveCount(0);
  await saveScreenshots(page, "no-times");
});

test("a job shows its progress while it fetches roads", async ({ page, server }) => {
  const unresponsiveOsrm = createServer().listen(0, "127.0.0.1").unref();
  await once(unresponsiveOsrm, "listening");
  const url = await server.start("--osrm", `http://127.0.0.1:${unresponsiveOsrm.address().port}`);
  const problem = { ...generateDeliveryProblem(3), rules: { capacity: [900] } };
  await openJob(page, url, { problem, settings: { timeLimit: "60s" } });
  await expect(page.locator(".notice")).toContainText("Fetching road distances0 of 1 request");
  await saveScreenshots(page, "roads");
  unresponsiveOsrm.close();
});
