import { expect, it } from "vitest";
import { aTransitEstate } from "../support/hub.ts";
import { startWatch, unreadable } from "./support.ts";

it("resolves a spoke's alert only once its hub is read again, in a scan of the whole estate", async () => {
  const baseline = `flows: [{ require: true, from: "group:spoke1", to: "group:spoke2", protocol: tcp, ports: 5432 }]`;
  const watch = await startWatch({ baseline });
  const [hub, ...spokes] = aTransitEstate(3);
  const withoutRoute = JSON.parse(JSON.stringify(hub).replaceAll("10.1.0.0/17", "10.99.0.0/17"));
  const resolved = async (hubAsRead) => {
    const { messages } = await watch.run([hubAsRead, ...spokes]);
    return messages.some((message) => /resolved/i.test(message.text) && /spoke2/.test(JSON.stringify(message)));
  };

  const { report } = await watch.run([withoutRoute, ...spokes]);
  expect(report.findings.map(({ check }) => check)).toContain("flow-blocked");

  expect([await resolved(unreadable(hub.scope)), await resolved(unreadable(hub.scope))]).toEqual([false, false]);
  expect(await resolved(hub)).toBe(true);
});
