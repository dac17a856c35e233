import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "@playwright/test";
import { clickButton, getStateBadge, openJobForm, saveScreenshots, test } from "./fixtures";

test("an invalid token is rejected, and a valid one lasts until it is forgotten", async ({ page, server }) => {
  writeFileSync(join(server.dataDirectory, "tokens"), "dispatch 0123456789abcdef\n");
  const flags = ["--tokens", join(server.dataDirectory, "tokens"), "--workers", "0"];
  await page.goto(await server.start(...flags));
  await page.getByLabel("Token").fill("fedcba9876543210");
  await clickButton(page, "Continue");
  await expect(page.getByRole("alert")).toContainText("did not accept");
  await saveScreenshots(page, "token");
  await server.kill();
  await page.getByLabel("Token").fill("0123456789abcdef");
  await clickButton(page, "Continue");
  await expect(page.getByText("can't be reached")).toBeVisible();
  await expect(page.getByRole("alert")).toHaveCount(0);
  await server.start(...flags);
  await clickButton(page, "Town");
  await clickButton(page, "Solve");
  await expect(getStateBadge(page)).toHaveText("Queued");
  await page.reload();
  await expect(page.getByText("Waiting for a worker")).toBeVisible();
  await saveScreenshots(page, "queued");

  // A new draft id, as in another tab, leaves the first draft stored.
  const draftId = await page.evaluate(() => sessionStorage.getItem("draftId")!);
  await page.evaluate(() => sessionStorage.removeItem("draftId"));
  await page.reload();
  await Promise.all([page.waitForEvent("load"), clickButton(page, "Forget the token")]);
  await page.evaluate((id) => sessionStorage.setItem("draftId", id), draftId);
  await page.getByLabel("Token").fill("0123456789abcdef");
  await clickButton(page, "Continue");
  await openJobForm(page);
  await expect(page.getByText("Drop your orders here")).toBeVisible();
});
