import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { expect } from "@playwright/test";
import { clickButton, fillJobForm, getStateBadge, saveScreenshots, test } from "./fixtures";

const stops = "id,lat,lng,window_end\ndepot,52,5,\nFarm 1,52.01,5,09:00\n";
const waypoints = [{ location: [5, 52] }, { location: [5, 52.01], distance: 1500 }];
const matrix = [
  [0, 3000],
  [4000, 0],
];
const table = { code: "Ok", sources: waypoints, destinations: waypoints, distances: matrix, durations: matrix };

test("a job on roads needs no speed, shows its fetch, and accepts a distant road on request", async ({
  page,
  server,
}) => {
  const { promise: isReleased, resolve: release } = Promise.withResolvers<void>();
  const osrm = createServer((_, response) => void isReleased.then(() => response.end(JSON.stringify(table)))).unref();
  await once(osrm.listen(0, "127.0.0.1"), "listening");
  await page.goto(await server.start("--osrm", `http://127.0.0.1:${(osrm.address() as AddressInfo).port}`));
  await fillJobForm(page, "farms.csv", stops, { "Search time, s": "60" });
  await page.getByRole("combobox", { name: "Distances" }).scrollIntoViewIfNeeded();
  await saveScreenshots(page, "roads-form");
  await clickButton(page, "Solve");
  await expect(page.getByText("0 of 1 request")).toBeVisible();
  await saveScreenshots(page, "roads-fetch");
  release();
  await expect(page.getByText('"Farm 1" (1500 m)')).toBeVisible();
  await saveScreenshots(page, "roads-refused");
  await fillJobForm(page, "farms.csv", stops, { "Search time, s": "1", "Road within, km": "2" });
  await clickButton(page, "Solve");
  await expect(getStateBadge(page)).toHaveText("Finished");
  await expect(page.locator('dt:text-is("Cost") + dd')).toHaveText(/^7(\.0+)?\skm/);
});
