import { readFileSync } from "node:fs";
import { expect } from "@playwright/test";
import {
  clickButton,
  fillJobForm,
  getStateBadge,
  readCanvasImage,
  readMetric,
  runCli,
  saveScreenshots,
  test,
} from "./fixtures";

test("a job renders live, survives reload and server restart, then stops, exports and continues", async ({
  page,
  server,
}) => {
  await page.goto(await server.start());
  await expect(page.getByText("None yet.")).toBeVisible();
  await saveScreenshots(page, "empty");
  await fillJobForm(page, "big.vrp", runCli("generate", "--stops", "600"), { "Time, s": "600" });
  await clickButton(page, "Solve");
  await expect(page.locator("canvas[data-routes]")).toBeVisible();
  const initialIteration = await readMetric(page, "Iteration");
  const initialImage = await readCanvasImage(page);
  await expect.poll(() => readMetric(page, "Iteration")).toBeGreaterThan(initialIteration + 5);
  await expect.poll(() => readCanvasImage(page)).not.toBe(initialImage);

  const cost = await readMetric(page, "Cost");
  await page.reload();
  expect(await readMetric(page, "Cost")).toBeLessThanOrEqual(cost);
  await server.kill();
  await expect(page.getByText("The connection dropped")).toBeVisible();
  await saveScreenshots(page, "dropped");
  await server.start();
  await expect(page.getByText("Another worker took over")).toBeVisible();

  await clickButton(page, "Stop and keep");
  await expect(getStateBadge(page)).toHaveText("Stopped");
  const finalCost = await readMetric(page, "Cost");
  expect(finalCost).toBeLessThanOrEqual(cost);
  for (const [format, expected] of Object.entries({
    csv: "route",
    json: '"routes"',
    sol: `Cost ${finalCost}`,
    geojson: "LineString",
    svg: "<svg",
  })) {
    await page.getByText("Download").click();
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      page.getByRole("button", { name: `(.${format})` }).click(),
    ]);
    expect(download.suggestedFilename()).toBe(`big-plan.${format}`);
    expect(readFileSync(await download.path(), "utf8")).toContain(expected);
  }
  const stoppedJobUrl = page.url();
  await clickButton(page, "Carry on");
  await expect(getStateBadge(page)).toHaveText("Running");
  expect(page.url()).not.toBe(stoppedJobUrl);
  expect(await readMetric(page, "Cost")).toBeLessThanOrEqual(finalCost);
});

test("a job whose worker crashes repeatedly is shown as failed, with its plan", async ({ page, server }) => {
  await page.goto(await server.start());
  await clickButton(page, "Delivery day");
  await page.getByLabel("Time, s").fill("600");
  await page.getByLabel("Vehicles", { exact: true }).fill("2");
  await clickButton(page, "Solve");
  for (let killCount = 0; killCount < 4; killCount++) {
    const before = await readMetric(page, "Time");
    await expect.poll(() => readMetric(page, "Time")).toBeGreaterThan(before + 0.3);
    await server.kill();
    await server.start();
  }
  await expect(page.getByRole("alert")).toContainText("4 workers crashed");
  await expect(page.locator(".routes tbody tr")).toHaveCount(2);
  await saveScreenshots(page, "failed");
});
