import { once } from "node:events";
import { createServer } from "node:http";
import { expect } from "@playwright/test";
import { chooseFleetFile, clickButton, fillJobForm, getStateBadge, saveScreenshots, test } from "./fixtures";

test("HTML in names is escaped, and an unassigned stop shows its reason", async ({ page, server }) => {
  const xssPayload = "<img src=x onerror=alert(1)>";
  const response = await page.goto(await server.start());
  expect(response!.headers()["content-security-policy"]).toContain("default-src 'none'; script-src 'self';");
  await fillJobForm(page, `${xssPayload}.csv`, `id,x,y,demand\ndepot,-9,-9,0\n${xssPayload},0,0,9\n<b>b</b>,9,9,1\n`, {
    Capacity: "5",
    "Time, s": "0.1",
  });
  await clickButton(page, "Solve");
  await expect(page.locator(".unassigned-stops")).toHaveText(`${xssPayload} demand exceeds a vehicle's capacity`);
  await expect(page.locator(".stop-sequence")).toHaveText("<b>b</b>");
  await page.locator(".map-view").hover();
  await expect(page.getByRole("tooltip")).toContainText(`${xssPayload}Left out: demand exceeds`);
  await expect(page.locator('img[src="x"], b')).toHaveCount(0);
  await saveScreenshots(page, "hostile");
});

test("tiles are requested only from the --tile-url host", async ({ page, server, externalRequests }) => {
  const tileServer = createServer((_, response) => response.end()).listen(0, "127.0.0.1");
  await once(tileServer, "listening");
  const host = `http://127.0.0.1:${tileServer.address().port}/`;
  await page.goto(await server.start("--tile-url", `${host}{z}/{x}/{y}.png`, "--tile-credit", "Our tiles"));
  await clickButton(page, "Delivery day");
  const tileRequest = once(tileServer, "request");
  await clickButton(page, "Solve");
  expect((await tileRequest)[0].url).toMatch(/^\/1\d\/\d+\/\d+\.png$/);
  await expect(page.getByText("Our tiles")).toBeVisible();
  await page.goto("about:blank");
  tileServer.close();
  expect(externalRequests.splice(0).filter((url) => !url.startsWith(host))).toEqual([]);
});

test("a fleet's routes show their vehicles and depots, and a skipped stop is no failure", async ({ page, server }) => {
  await page.goto(await server.start());
  const stops = [
    "id,x,y,demand,skills,prize,Call Time",
    "depot,0,0,0,,,",
    "east,100,0,0,,,",
    "a,10,20,1,,,09:00",
    "b,90,20,7,,,09:00",
    "far,50,90,1,,1,10:30",
    "cold,50,10,1,fridge,,09:00",
  ];
  const fleet = "id,count,demand,start,end\nSpare,1,0.5,depot,\n<b>Van</b>,1,5,depot,none\nTruck,1,7,east,\n";
  await fillJobForm(page, "stops.csv", stops.join("\n"), { "Time, s": "0.5" });
  await chooseFleetFile(page, fleet);
  await saveScreenshots(page, "columns");
  await page.getByRole("combobox", { name: "Call Time" }).selectOption("Text for the driver");
  await clickButton(page, "Solve");
  await expect(getStateBadge(page)).toHaveText("Finished");

  await expect(page.locator(".routes tbody tr")).toHaveText([/<b>Van<\/b>.*1 \/ 5.*a$/, /Truck.*7 \/ 7.*b$/]);
  await expect(page.locator(".job-summary")).toContainText("2 of 4");
  await expect(page.locator("section:has(.unassigned-stops)", { hasText: "1 stop left out" })).toContainText(
    "cold (09:00) needs skills",
  );
  await expect(page.locator("section:has(.unassigned-stops)", { hasText: "1 optional stop skipped" })).toContainText(
    "far",
  );
  await saveScreenshots(page, "fleet");
  // The depot east is the lower right corner of the nodes' bounding box, which the map fits with 36 pixels of padding.
  const { width, height } = (await page.locator(".map-view").boundingBox())!;
  const scale = Math.min((width - 72) / 100, (height - 72) / 90);
  await page.locator(".map-view").hover({ position: { x: width / 2 + 50 * scale, y: height / 2 + 45 * scale } });
  await expect(page.getByRole("tooltip")).toHaveText("eastDepot");
});
