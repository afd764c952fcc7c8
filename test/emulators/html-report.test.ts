import { pathToFileURL } from "node:url";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { htmlReport } from "../../shared/report/html/page.ts";
import { aGroup, allow, awsSnapshot, groups } from "../support/aws.ts";
import { launchBrowser } from "../support/browser.ts";
import { driftwall, scratchFolder } from "../support/command.ts";
import { scanOf } from "../support/scan.ts";

let browser: Browser;
beforeAll(async () => {
  browser = await launchBrowser();
});
afterAll(() => browser?.close());

/** Opens a page from a file. The test fails if the page logs an error or asks for anything else. */
async function open(html: string, { hash = "", ...options } = {}) {
  const url = pathToFileURL(`${scratchFolder({ "report.html": html })}/report.html`).href;
  const page = await browser.newPage(options);
  page.setDefaultTimeout(120_000);
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url + hash);
  return page;
}

const manyFindings = (count: number) =>
  scanOf(
    awsSnapshot([
      groups(
        ...Array.from({ length: count }, (_, index) =>
          aGroup(`group-${index}-x`, allow(index % 100 === 0 ? "tcp/22" : "tcp/8080", "0.0.0.0/0")),
        ),
      ),
    ]),
  );

it("draws the example's paths, traffic and address history", async () => {
  const flags = ["--snapshot", "examples/estate", "--baseline", "examples/driftwall.yaml", "--format", "html"];
  const page = await open((await driftwall(["scan", ...flags])).stdout);
  const evidence = async (check: string, part: string) => {
    const row = page.locator(`[data-check="${check}"]`).first();
    await row.locator("summary").click();
    return row.locator(part).allInnerTexts();
  };

  expect((await evidence("internet-exposure", ".path li")).join(" ")).toMatch(/Internet.*security group/s);
  const throughHub = page.locator('[data-check="internet-exposure"]', { hasText: "hub-firewall" });
  expect(await throughHub.locator("summary").innerText()).toContain("RDP");
  await throughHub.locator("summary").click();
  expect((await throughHub.locator(".path li").allInnerTexts()).join(" ")).toMatch(
    /vendor-rdp.*to-reports.*AllowVnetInBound/s,
  );
  expect((await evidence("drift-added", "tbody tr"))[0]).toContain("+ admitted");
  expect((await evidence("nat-stale", ".history li")).join(" ")).toMatch(/Gone from.*Released.*192\.0\.2\.20/s);
});

it("searches, filters and pages through 10,000 findings by keyboard alone", async () => {
  const page = await open(htmlReport(await manyFindings(10_000)));
  const count = () => page.locator("#count").innerText();
  const press = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  expect(await count()).toBe("Showing 100 of 10000");

  await press("/");
  await page.keyboard.type("GROUP-9999-x");
  expect(await count()).toBe("Showing 1 of 1");

  await press("Escape", "Tab", "ArrowDown");
  expect(await count()).toBe("Showing 100 of 100");

  await press("ArrowDown");
  await page.locator("#more").press("Enter");
  expect(await count()).toBe("Showing 200 of 9900");

  await press("j", "j", "k", "Enter");
  expect(await page.locator(".finding:not([hidden])").nth(101).innerText()).toContain("TCP 8080 from 0.0.0.0/0");
});

it("opens the finding that a link names, even past the first page", async () => {
  const report = await manyFindings(150);
  const { id } = report.findings[140];
  const page = await open(htmlReport(report), { hash: `#${id}` });

  expect(await page.locator(`[id="${id}"] pre`).last().isVisible()).toBe(true);
});

it("shows every finding without scripts", async () => {
  const page = await open(htmlReport(await manyFindings(150)), { javaScriptEnabled: false });

  expect(await page.locator(".finding").last().isVisible()).toBe(true);
});

it("shows hostile text as text, and the scopes that could not be read", async () => {
  const hostile = `"'></script></pre><img src=x onerror=alert(1)><!--`;
  const errors = [{ call: "ec2:DescribeVpcs", message: hostile }];
  const group = aGroup(hostile, allow("tcp/22", `0.0.0.0/0 # ${hostile}`));
  const page = await open(htmlReport(await scanOf(awsSnapshot([groups(group)], `aws:1:${hostile}`, { errors }))));

  expect(await page.locator("img").count()).toBe(0);
  expect(await page.locator(".finding summary").innerText()).toContain(hostile);
  expect(await page.locator(".unread").innerText()).toContain(`ec2:DescribeVpcs\t${hostile}`);
});
