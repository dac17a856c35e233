// Benchmarks with no timing assertions. Run them with `npm run speed`.
import { expect } from "@playwright/test";
import { clickButton, fillJobForm, getStateBadge, runCli, test } from "./fixtures";
import { generateDeliveryProblem, openJob, openPlan } from "./plans";

test("transfer size, and latency from Solve to the first rendered routes for 1,000 stops", async ({ page, server }) => {
  let totalBytes = 0;
  page.on("requestfinished", async (request) => {
    const size = request.method() === "GET" ? (await request.sizes()).responseBodySize : 0;
    totalBytes += size;
  });
  const url = await server.start("--threads", "2");
  const latencies: number[] = [];
  for (let seed = 1; seed <= 9; seed++) {
    await page.goto(url);
    await fillJobForm(page, "a.vrp", runCli("generate", "--stops", "1000", "--seed", String(seed)));
    await expect(page.getByText("stops, ready")).toBeVisible();
    if (seed === 1) console.log(`${Math.round(totalBytes / 1000)} kB compressed`);
    latencies.push(
      await page.evaluate(async () => {
        const startTime = performance.now();
        document.querySelector<HTMLElement>("form .primary")!.click();
        while (!document.querySelector("canvas[data-routes]")) await new Promise(requestAnimationFrame);
        await new Promise(requestAnimationFrame);
        return Math.round(performance.now() - startTime);
      }),
    );
    await clickButton(page, "Stop and keep");
    await expect(getStateBadge(page)).toHaveText("Stopped");
  }
  console.log(`first routes, ms: ${latencies.join(" ")}`);
});

test("latency from an input to the next frame, in the search and the timeline", async ({ page, server }) => {
  const problem = generateDeliveryProblem(Number(process.env.STOPS ?? 5000));
  await openPlan(page, await server.start(), { problem, settings: { method: "refine", timeLimit: "1s" } });
  await expect(page.locator(".timeline-row").first()).toBeVisible();
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  const readCpuTime = async () =>
    1000 * (await devtools.send("Performance.getMetrics")).metrics.find(({ name }) => name === "ThreadTime")!.value;
  const measureLatency = async (name: string, selector: string, eventType: string, inputs: (string | number)[]) => {
    const results: string[] = [];
    await page.locator(selector).first().scrollIntoViewIfNeeded();
    for (const input of inputs) {
      await page.waitForTimeout(200);
      const startCpuTime = await readCpuTime();
      const latency = await page.evaluate(
        async ([selector, eventType, input]) => {
          const element = document.querySelector<HTMLInputElement>(selector)!;
          const { left, width } = element.getBoundingClientRect();
          const startTime = performance.now();
          if (typeof input === "string") element.value = input;
          element.dispatchEvent(
            new PointerEvent(eventType, { pointerType: "mouse", clientX: left + width * (+input || 0) }),
          );
          await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
          return performance.now() - startTime;
        },
        [selector, eventType, input] as const,
      );
      results.push(`${Math.round(latency)} (${Math.round((await readCpuTime()) - startCpuTime)})`);
    }
    console.log(`${name}, ms (main thread CPU ms): ${results.join(" ")}`);
  };
  await measureLatency("search index", ".stop-search input", "focus", [""]);
  await measureLatency("search", ".stop-search input", "input", ["c", "cafe", "cafe 4", "road cafe", "zzz", "A-4321"]);
  await expect(page.locator(".timeline-caption")).toContainText("A-4321");
  await measureLatency("timeline hover", ".timeline-track", "pointermove", [0.1, 0.3, 0.5]);
  await measureLatency("timeline click", ".timeline-track", "click", [0.1, 0.3, 0.5]);
  await measureLatency("timeline page", ".timeline .pager button:not(:disabled)", "click", [0, 0, 0]);
});

// Unlike a task's duration, its CPU time hardly depends on the machine's other load.
test("CPU time of the longest tasks over 30 seconds with 30,000 stops", async ({ browser, page, server }) => {
  const content = Buffer.from(runCli("generate", "--stops", "30000")).toString("base64");
  const url = await server.start();
  await browser.startTracing(page, { categories: ["disabled-by-default-devtools.timeline", "__metadata"] });
  await openJob(page, url, { file: { name: "a.vrp", content }, settings: { method: "refine", timeLimit: "600s" } });
  for (let index = 0; index < 5; index++) {
    await page.locator(".map-view").hover();
    await page.mouse.wheel(0, index % 2 ? 300 : -300);
    await page.locator(".routes tbody button").nth(index).click();
    await page.waitForTimeout(6000);
  }
  const { traceEvents } = JSON.parse((await browser.stopTracing()).toString());
  const mainThreadIds = traceEvents.filter(({ args }) => args?.name === "CrRendererMain").map(({ tid }) => tid);
  const cpuTimes: number[] = traceEvents
    .filter(({ name, tid, tdur }) => name === "RunTask" && tdur && mainThreadIds.includes(tid))
    .map(({ tdur }) => Math.round(tdur / 1000));
  expect(cpuTimes).not.toHaveLength(0);
  console.log(`longest tasks, CPU ms: ${cpuTimes.sort((a, b) => b - a).slice(0, 12).join(" ")}`);
});

test("long tasks and heap usage over ten minutes with 30,000 stops", async ({ page, server }) => {
  const minutes = Number(process.env.MINUTES ?? 10);
  test.setTimeout((minutes + 2) * 60_000);
  await page.goto(await server.start());
  await fillJobForm(page, "a.vrp", runCli("generate", "--stops", "30000"), { "Time, s": String(60 * minutes) });
  await page.evaluate(() => {
    globalThis.longTaskDurations = [];
    new PerformanceObserver((list) =>
      globalThis.longTaskDurations.push(...list.getEntries().map((task) => Math.round(task.duration))),
    ).observe({ type: "longtask" });
  });
  await clickButton(page, "Solve");
  const devtools = await page.context().newCDPSession(page);
  const heapSizes: string[] = [];
  for (let sampleIndex = 0; sampleIndex < 10; sampleIndex++) {
    await page.locator(".map-view").hover();
    await page.mouse.wheel(0, sampleIndex % 2 ? 300 : -300);
    await page.locator(".routes .route-button").nth(sampleIndex).click();
    await page.waitForTimeout(6000 * minutes);
    const taskCount = await page.evaluate(() => globalThis.longTaskDurations.length);
    await devtools.send("HeapProfiler.collectGarbage");
    const { usedSize, backingStorageSize } = await devtools.send("Runtime.getHeapUsage");
    heapSizes.push(((usedSize + backingStorageSize) / 2 ** 20).toFixed(1));
    // Discards the long tasks caused by the forced garbage collection.
    await page.evaluate((count) => void (globalThis.longTaskDurations.length = count), taskCount);
  }
  await expect(getStateBadge(page)).toHaveText("Finished");
  const durations = await page.evaluate(() => globalThis.longTaskDurations);
  console.log(`heap at each tenth, MiB: ${heapSizes.join(" ")}\ntasks over 50 ms: ${durations.join(" ") || "none"}`);
});
