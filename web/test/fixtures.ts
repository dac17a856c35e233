import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test as base, expect, type Page } from "@playwright/test";

const binaryPath = "../bin/activeroute";

export const runCli = (...args: string[]) => execFileSync(binaryPath, args, { encoding: "utf8", stdio: "pipe" });

/** An `activeroute serve` process, which can be killed and restarted on the same port. */
export class TestServer {
  readonly dataDirectory = mkdtempSync(join(tmpdir(), "activeroute-"));
  address = "127.0.0.1:0";
  private process;

  async start(...flags: string[]) {
    this.process = spawn(binaryPath, [
      "serve",
      "--listen",
      this.address,
      "--data",
      this.dataDirectory,
      "--threads",
      "1",
      ...flags,
    ]);
    this.address = await new Promise((resolve, reject) => {
      let log = "";
      this.process.stderr.on("data", (text) => {
        log = log.slice(-2000) + text;
        const match = /address=(\S+) /.exec(log);
        if (match) resolve(match[1]);
      });
      this.process.on("exit", () => reject(new Error(log)));
    });
    return `http://${this.address}/`;
  }

  async kill() {
    if (this.process?.kill("SIGKILL")) await once(this.process, "exit");
  }
}

/** Every test also fails on a script error, a Content Security Policy violation, or a request to another host. */
export const test = base.extend<{ server: TestServer; externalRequests: string[] }>({
  externalRequests: ({}, use) => use([]),
  server: async ({ page, externalRequests }, use) => {
    const server = new TestServer();
    const pageErrors: string[] = [];
    page.on("pageerror", (error) => pageErrors.push(error.message));
    page.on("console", (message) => /Content.Security.Policy/.test(message.text()) && pageErrors.push(message.text()));
    page.on("request", (request) => request.url().includes(server.address) || externalRequests.push(request.url()));
    await use(server);
    await server.kill();
    rmSync(server.dataDirectory, { recursive: true });
    expect([...pageErrors, ...externalRequests]).toEqual([]);
  },
});

export const chooseFile = (page: Page, label: string, name: string, content: string | Buffer) =>
  page.getByLabel(label).setInputFiles({ name, mimeType: "text/plain", buffer: Buffer.from(content) });

export const getTextField = (page: Page, name: string) => page.getByRole("textbox", { name });

export async function fillFields(page: Page, fields: Record<string, string>) {
  for (const [name, value] of Object.entries(fields)) await getTextField(page, name).fill(value);
}

/** Shows the form, which a job's view replaces. */
export const openJobForm = (page: Page) => page.getByRole("link", { name: "New job" }).click();

export async function fillJobForm(page: Page, name: string, content: string, fields: Record<string, string> = {}) {
  await openJobForm(page);
  await chooseFile(page, "Problem file", name, content);
  await expect(page.locator(".drop-zone").first()).toContainText(name);
  await fillFields(page, fields);
}

export async function chooseFleetFile(page: Page, content: string) {
  await clickButton(page, "From a file");
  await chooseFile(page, "Fleet file", "fleet.csv", content);
  await expect(page.getByRole("list", { name: "Columns of the fleet" })).toBeVisible();
}

export const clickButton = (page: Page, name: string) => page.getByRole("button", { name, exact: true }).click();
export const getStateBadge = (page: Page) => page.locator(".title .badge");
export const readMetric = async (page: Page, name: string) =>
  parseFloat((await page.locator(`dt:text-is("${name}") + dd`).innerText()).replaceAll(",", ""));

export const readCanvasImage = (page: Page) =>
  page.locator(".map-view canvas").evaluate((canvas: HTMLCanvasElement) => canvas.toDataURL());

/** If $SCREENSHOTS names a directory, saves screenshots there in both themes and at a mobile viewport width. */
export async function saveScreenshots(page: Page, name: string) {
  if (!process.env.SCREENSHOTS) return;
  for (const [colorScheme, width, suffix] of [
    ["dark", 1280, "dark"],
    ["light", 390, "phone"],
    ["light", 1280, "light"],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 900 });
    await page.waitForTimeout(400);
    await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${suffix}.png`), fullPage: width < 1000 });
  }
}
