import { execFileSync } from "node:child_process";
import { defineConfig } from "@playwright/test";

const chromium: string = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();

export default defineConfig({
  testDir: "test",
  projects: [
    { name: "page", testIgnore: "speed.spec.ts" },
    { name: "speed", testMatch: "speed.spec.ts" },
  ],
  workers: 1,
  timeout: 120_000,
  expect: { timeout: 30_000 },
  reporter: "list",
  use: { launchOptions: { executablePath: chromium }, locale: "en-GB", viewport: { width: 1440, height: 900 } },
});
