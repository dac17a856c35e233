import { readFileSync } from "node:fs";
import { expect, type Page } from "@playwright/test";
import { parseHours, parseLatitude, parseNumber, parseTimeOfDay } from "../src/parse";
import {
  chooseFleetFile,
  clickButton,
  fillFields,
  fillJobForm,
  getStateBadge,
  getTextField,
  openJobForm,
  readMetric,
  runCli,
  saveScreenshots,
  test,
} from "./fixtures";

const stops = "id,x,y,demand\ndepot,0,0,0\na,30,0,600\nb,30,40,600\n";
const matrix = ",depot,a,b\ndepot,0,7,7\na,7,0,7\nb,7,7,0\n";
const shortSolve = { "Search time, s": "0.05" };

const getJobLinks = (page: Page) => page.getByRole("navigation", { name: "Jobs" }).getByRole("link");
const getRoleField = (page: Page, name: string) => page.getByRole("combobox", { name, exact: true });

async function solveAndReadCost(page: Page) {
  await clickButton(page, "Solve");
  await expect(getStateBadge(page)).toHaveText("Finished");
  return readMetric(page, "Cost");
}

async function dropFile(page: Page, selector: string, name: string, content: string) {
  const dataTransfer = await page.evaluateHandle(
    (file) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([file.content], file.name));
      return transfer;
    },
    { name, content },
  );
  await page.dispatchEvent(selector, "drop", { dataTransfer });
}

test("field parsers accept common notations and reject ambiguous ones", () => {
  const numbers = ["1200", "1 200", "1,200.5", "1.200,5", "1,200,000", "0,125", "1,5", "1.2000", "1200.000"];
  expect(numbers.map(parseNumber)).toEqual([1200, 1200, 1200.5, 1200.5, 1.2e6, 0.125, 1.5, 1.2, 1200]);
  for (const text of ["1,200", "1.200", "12.345", "1,2,3", "-1", "1e3", "9 kg"])
    expect(() => parseNumber(text)).toThrow(text);
  const times = ["8", "830", "08.30", "8:30 pm", "12am", "25:30"];
  expect(times.map((text) => parseTimeOfDay(text) / 3600)).toEqual([8, 8.5, 8.5, 20.5, 0, 25.5]);
  for (const text of ["8.5", "8:60", "13pm"]) expect(() => parseTimeOfDay(text)).toThrow(text);
  expect([parseHours("7:30"), parseLatitude("-52,090")]).toEqual([7.5, -52.09]);
});

test("errors in rows and fields are displayed together, each at its field", async ({ page, server }) => {
  await page.goto(await server.start());
  const content = "id,x,y,demand\ndepot,0,0,0\nDock B,1,1,3 pallets\nDock C,east,1,2\n";
  await fillJobForm(page, "tuesday.csv", content, { Capacity: "1,200", Vehicles: "two", Speed: "1.200" });
  await clickButton(page, "Solve");
  await expect(page.getByRole("alert").getByRole("listitem")).toHaveCount(5);
  await expect(getRoleField(page, "demand")).toHaveAccessibleDescription(/Row 3: .*"3 pallets" is not a number/);
  await expect(getRoleField(page, "x")).toHaveAccessibleDescription(/Row 4: .*"east"/);
  await expect(getTextField(page, "Capacity")).toHaveAccessibleDescription('"1,200" is ambiguous: write 1200 or 1.2');
  await expect(getTextField(page, "Speed")).toHaveAccessibleDescription('"1.200" is ambiguous: write 1200 or 1.2');
  await expect(getTextField(page, "Vehicles")).toHaveAccessibleDescription('"two" is not a number');
  await expect(page.locator("main")).not.toContainText(/--\w|rules\./);
  await saveScreenshots(page, "bad");
  await page.getByRole("alert").getByRole("button", { name: "Speed" }).click();
  await expect(getTextField(page, "Speed")).toBeFocused();
  await expect(getJobLinks(page)).toHaveCount(0);
});

test("a remedy's button resolves an error", async ({ page, server }) => {
  await page.goto(await server.start());
  const content = "id,x,y,Call Time\ndepot,5.05,52.09,\na,5.06,52.10,09:00\n";
  await fillJobForm(page, "degrees.csv", content, { Speed: "30", ...shortSolve });
  await clickButton(page, "Ignore this column");
  await expect(page.getByText("look like degrees")).toBeVisible();
  await saveScreenshots(page, "options");
  await clickButton(page, "Longitude, latitude");
  await solveAndReadCost(page);
  await expect(getJobLinks(page)).toContainText("2.6 km");
});

test("a matrix goes to its control, survives a reload, and does not outlive its stops", async ({ page, server }) => {
  await page.goto(await server.start());
  await fillJobForm(page, "monday.csv", stops, { Capacity: "1200", ...shortSolve });
  await dropFile(page, '[name="matrix"]', "roads.csv", matrix);
  await expect(page.getByRole("button", { name: "Remove roads.csv" })).toBeVisible();
  await page.reload();
  await expect(getTextField(page, "Capacity")).toHaveValue("1200");
  expect(await solveAndReadCost(page)).toBe(21);

  await fillJobForm(page, "tuesday.csv", stops);
  await expect(page.getByText("The matrix roads.csv was for the previous stops")).toBeVisible();
  await expect(page.getByText("Filled in with the vehicles of monday.csv")).toBeVisible();
  expect(await solveAndReadCost(page)).toBe(120);

  await fillJobForm(page, "other.csv", stops.replace("id", "name"));
  await expect(getTextField(page, "Capacity")).toHaveValue("");
  await clickButton(page, "Use them");
  await expect(getTextField(page, "Capacity")).toHaveValue("1200");
  await fillJobForm(page, "own.vrp", runCli("generate", "--stops", "10"));
  await expect(getTextField(page, "Capacity")).toHaveAttribute("placeholder", /from the file/);
  await expect(getTextField(page, "Capacity")).toHaveValue("");
  await fillFields(page, { Capacity: "50" });
  await expect(getTextField(page, "Capacity")).toHaveAccessibleDescription(/Overrides the file's/);
});

test("a file after an example keeps what the user typed, and not the example's values", async ({ page, server }) => {
  await page.goto(await server.start());
  await clickButton(page, "Delivery day");
  await fillFields(page, { "Capacity, weight": "750", Vehicles: "3" });
  const [sample] = await Promise.all([page.waitForEvent("download"), page.getByText("Download a sample file").click()]);
  await fillJobForm(page, "mine.csv", readFileSync(await sample.path(), "utf8"));
  for (const [name, value] of Object.entries({ weight: "750", Vehicles: "3", pallets: "", Speed: "" }))
    await expect(getTextField(page, name)).toHaveValue(value);

  await clickButton(page, "From a file");
  const [fleet] = await Promise.all([page.waitForEvent("download"), page.getByText("Download a sample fleet").click()]);
  await chooseFleetFile(page, readFileSync(await fleet.path(), "utf8"));
  await fillFields(page, { Speed: "30" });
  await expect(page.getByText(/stops, ready/)).toBeVisible();
  await saveScreenshots(page, "fleet-file");
});

test("a workbook's sheets are selected for the stops and the fleet", async ({ page, server }) => {
  await page.goto(await server.start());
  await page.getByLabel("Problem file").setInputFiles("../testdata/workbooks/libreoffice.xlsx");
  await expect(getRoleField(page, "Sheet")).toHaveValue("Orders");
  await fillFields(page, { Speed: "30" });
  await getRoleField(page, "Sheet").selectOption("Fleet");
  await expect(getTextField(page, "Speed")).toHaveValue("");
  await getRoleField(page, "Sheet").selectOption("Orders");
  await expect(getTextField(page, "Speed")).toHaveValue("30");
  await clickButton(page, "From a file");
  await getRoleField(page, "Fleet's sheet").selectOption("Fleet");
  await expect(page.getByText(/stops, ready/)).toBeVisible();
  await saveScreenshots(page, "workbook");
});

test("a workbook's hidden rows need a choice, and a pasted pair fills both coordinates", async ({ page, server }) => {
  await page.goto(await server.start());
  await page.getByLabel("Problem file").setInputFiles("test/hidden-row.xlsx");
  await getRoleField(page, "Hidden rows").selectOption("Exclude them");
  await getTextField(page, "Longitude").evaluate((field) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text", "52.09, 5.05");
    field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
  });
  await expect(getTextField(page, "Latitude")).toHaveValue("52.09");
  await expect(getTextField(page, "Longitude")).toHaveValue("5.05");
  await expect(page.getByText("2 stops, ready")).toBeVisible();
  await getRoleField(page, "Hidden rows").selectOption("Include them");
  await expect(page.getByText("3 stops, ready")).toBeVisible();
});

test("a double click on Solve, or a retry after a lost response, makes one job", async ({ page, server }) => {
  await page.goto(await server.start());
  await fillJobForm(page, "a.csv", stops, { Capacity: "500", ...shortSolve });
  await clickButton(page, "It is correct: skip this check");
  await expect(page.getByText("2 stops, ready")).toBeVisible();
  await page.getByRole("button", { name: "Solve" }).dblclick({ delay: 30 });
  await expect(getJobLinks(page)).toContainText(["2 stops left out"]);

  await openJobForm(page);
  await page.route("**/CreateJob", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await Promise.all([page.waitForEvent("requestfailed", (r) => /CreateJob/.test(r.url())), clickButton(page, "Solve")]);
  await expect(page.getByRole("button", { name: "Solve" })).toHaveAttribute("aria-busy", "false");
  await solveAndReadCost(page);
  await page.reload();
  await expect(getJobLinks(page)).toHaveCount(2);
});

test("starting or opening a job on a phone scrolls to it", async ({ page, server }) => {
  await page.setViewportSize({ width: 390, height: 500 });
  await page.goto(await server.start());
  await fillJobForm(page, "a.csv", stops, { Capacity: "1200", ...shortSolve });
  await solveAndReadCost(page);
  await expect(getStateBadge(page)).toBeInViewport();
  for (const shouldOpenForm of [false, true]) {
    if (shouldOpenForm) await openJobForm(page);
    await clickButton(page, "Jobs");
    await getJobLinks(page).click();
    await expect(getStateBadge(page)).toBeInViewport();
  }
});

test("the form's connection error ends when the server is back", async ({ page, server }) => {
  await page.goto(await server.start());
  await fillJobForm(page, "a.csv", stops, { Capacity: "1200" });
  await server.kill();
  await fillFields(page, shortSolve);
  await clickButton(page, "Solve");
  await expect(page.locator("main")).toContainText("can't be reached");
  await server.start();
  await expect(page.locator("body")).not.toContainText("can't be reached");
  expect(await solveAndReadCost(page)).toBe(120);
});

test("a drag-and-dropped matrix-only problem renders the chart and the table", async ({ page, server }) => {
  await page.goto(await server.start());
  const content = '{"durations": [0, 100, 200, 0], "stops": [{"id": "a"}]}';
  await expect(async () => {
    await dropFile(page, "main", "matrix.json", content);
    await expect(page.getByText("matrix.json")).toBeVisible({ timeout: 200 });
  }).toPass();
  await fillFields(page, { "Search time, s": "0.3" });
  await clickButton(page, "Solve");
  await expect(page.locator(".routes tbody")).toContainText("5 min");
  await expect(page.locator(".chart canvas").first()).toBeVisible();
  await expect(page.locator(".map-view")).toHaveCount(0);
  page.on("dialog", (dialog) => dialog.accept());
  const jobUrl = page.url();
  await clickButton(page, "Delete");
  await expect(page.getByText("None yet.")).toBeVisible();
  await page.goto(jobUrl);
  await expect(page.getByText("there is no such job")).toBeVisible();
});
