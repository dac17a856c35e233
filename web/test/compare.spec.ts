import { expect, type Page } from "@playwright/test";
import { clickButton, getStateBadge, openJobForm, readCanvasImage, saveScreenshots, test } from "./fixtures";
import { openJob, quickSettings, readExample, submitJob } from "./jobs";

test("two jobs' curves are compared, and a route is selected by keyboard", async ({ page, server }) => {
  await page.goto(await server.start());
  await clickButton(page, "Town");
  await page.getByLabel("Time, s").fill("2");
  for (const method of ["classic", "hybrid"]) {
    await openJobForm(page);
    await page.getByLabel("Method").selectOption(method);
    await page.getByLabel("Time, s").press("Enter");
    await expect(page.locator(".job-summary")).toContainText(`${method} on`);
    await expect(getStateBadge(page)).toHaveText("Finished");
  }
  await page.getByLabel("Compare with").selectOption({ index: 1 });
  await page.reload();
  await expect(page.locator(".u-legend")).toContainText([
    /Best, hybrid.*Best, classic.*Batch mean, classic/,
    /Entropy, hybrid.*Entropy, classic/,
  ]);

  await expect(page.locator("canvas[data-routes]")).toBeVisible();
  for (const interact of [
    () => page.getByRole("button", { name: "Route 2", exact: true }).press("Space"),
    () => page.locator(".map-view").press("+"),
    () => page.locator(".map-view").press("ArrowLeft"),
  ]) {
    const before = await readCanvasImage(page);
    await interact();
    await expect.poll(() => readCanvasImage(page)).not.toBe(before);
    await page.waitForTimeout(400);
  }
  await expect(page.getByRole("button", { name: "Route 2", exact: true })).toHaveAttribute("aria-pressed", "true");
  await saveScreenshots(page, "compare");
  await page.setViewportSize({ width: 360, height: 700 });
  await expect.poll(() => page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);
});

/** Reports whether a chart has any pixel in the color of the series with label. */
const isSeriesDrawn = (page: Page, label: string) =>
  page.locator(".u-series", { hasText: label }).evaluate((legendRow) => {
    const color = getComputedStyle(legendRow.querySelector(".u-marker")!).borderColor;
    const canvas = legendRow.closest(".chart")!.querySelector("canvas")!;
    const { data } = canvas.getContext("2d")!.getImageData(0, 0, canvas.width, canvas.height);
    const channels = color.match(/\d+/g)!.map(Number);
    return data.some((_, i) => i % 4 === 0 && channels.every((value, channel) => data[i + channel] === value));
  });

test("any job can be compared, with its figures and a warning if the problem differs", async ({ page, server }) => {
  await server.start();
  const file = readExample("town.vrp");
  const greedyId = await submitJob(server, { file, settings: { method: "greedy" } });
  const twoVehicleFile = { ...file, name: "two.vrp", rules: { vehicles: 2 } };
  const twoVehicleId = await submitJob(server, { file: twoVehicleFile, settings: quickSettings });
  // These jobs fill the list's first page.
  const problem = { depot: { point: {} } };
  const settings = { method: "refine", iterations: 1 };
  for (let count = 0; count < 20; count++) await submitJob(server, { problem, settings });
  await openJob(page, server, await submitJob(server, { file, settings: quickSettings }));

  await expect(page.locator('[label="Same problem"] option')).toHaveText([/^town\.vrp · greedy · [\d,]+ · /]);
  await page.getByLabel("Compare with").selectOption(greedyId);
  const figures = page.locator(".progress .figure-table");
  await expect(figures.getByRole("row", { name: "Cost" })).toHaveText(/^Cost[\d,]+[+-]?[\d.]+%$/);
  await expect(figures.getByRole("row", { name: "Method" }).getByRole("cell")).toHaveText(["refine", "greedy"]);
  await expect.poll(() => isSeriesDrawn(page, "Best, greedy")).toBe(true);
  await expect(page.getByText("different problem")).toHaveCount(0);
  await saveScreenshots(page, "compare-greedy");

  await expect(page.locator(`option[value="${twoVehicleId}"]`)).toContainText(/\d+ stops left out/);
  await page.getByLabel("Compare with").selectOption(twoVehicleId);
  await expect(page.getByText("different problem")).toBeVisible();
  await expect(figures.getByRole("row", { name: "Cost" })).toHaveText(/\d+ stops left out$/);
  await expect(page.locator(".u-legend")).toContainText(/Best, other job \(\d+ stops left out\)/);
  await saveScreenshots(page, "compare-different");
});
