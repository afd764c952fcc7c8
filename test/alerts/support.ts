// A watched estate whose clock the test winds, and a loopback Slack that hears of it.
import { onTestFinished } from "vitest";
import { openDestinations } from "../../adapters/destinations.ts";
import { announce } from "../../shared/alerts/announce.ts";
import { parseDuration } from "../../shared/baseline/model/duration.ts";
import { scan } from "../../shared/scan.ts";
import { memoise } from "../../shared/util/cache.ts";
import { AWS_SCOPE, aGroup, allow, awsSnapshot, groups, routedVpc } from "../support/aws.ts";
import { memoryStore } from "../support/memory.ts";
import { baselineOf, NOW } from "../support/scan.ts";
import { startSlack } from "../support/slack-server.ts";

export const OPEN = "0.0.0.0/0";
const HURRIED = { requestMs: 5000, firstPauseMs: 1, totalMs: 20_000 };
export const DENIED = { call: "ec2:DescribeSecurityGroups", code: "UnauthorizedOperation", message: "not authorized" };

export const scopeOf = (number: number) => `aws:${String(number).padStart(12, "0")}:us-east-1`;

/** `estate({ web: "tcp/22 tcp/3389" })`: groups with those services open to the Internet. */
export function estate(open: Record<string, string> = {}, scope = AWS_SCOPE, overrides = {}) {
  const rules = (services: string) =>
    services
      .split(" ")
      .filter(Boolean)
      .map((service) => allow(service, OPEN));
  const all = Object.entries(open).map(([name, services]) => aGroup(name, rules(services)));
  return awsSnapshot([groups(aGroup("default"), ...all), ...routedVpc()], scope, overrides);
}

export const unreadable = (scope = AWS_SCOPE) => awsSnapshot([], scope, { errors: [DENIED] });

/** All the words that a message shows. */
export function wordsOf({ blocks }) {
  return blocks
    .flatMap((block) => block.elements ?? block.text)
    .map(({ text }) => text)
    .join("\n");
}

/** The title without its mark. */
export const titleOf = ({ text }) => text.replace(/^\S+ /, "");

export async function startWatch({ via = "bot", baseline = "" as string | Record<string, unknown>, env = {} } = {}) {
  const slack = await startSlack();
  onTestFinished(() => slack.close());
  const state = memoryStore();
  const load = memoise(baselineOf);
  const watch = {
    slack,
    state,
    baseline,
    now: NOW,
    wait(length: string) {
      watch.now = new Date(watch.now.getTime() + parseDuration(length));
    },
    /** Scans five minutes on, and gives what `announce` is to be called with. */
    async prepare(snapshots, more = {}) {
      watch.wait("5m");
      const { now } = watch;
      const loaded = await load(watch.baseline);
      const report = await scan({ snapshots: [snapshots].flat(), baseline: loaded, now, state });
      const destinations = openDestinations({ ...slack[`${via}Env`], ...env }, loaded.notify, HURRIED);
      return { report, settings: loaded.notify, checks: loaded.checks, state, destinations, now, ...more };
    },
    /** Scans and announces, and gives the outcome with the messages that Slack accepted. */
    async run(snapshots, more = {}) {
      const before = slack.messages.length;
      const announcement = await watch.prepare(snapshots, more);
      const outcome = await announce(announcement);
      return { ...outcome, report: announcement.report, messages: slack.messages.slice(before) };
    },
    /** The first word or words of each new message: "New", "Resolved", or "driftwall" for a digest. */
    async announced(snapshots, more = {}) {
      const { messages, failures } = await watch.run(snapshots, more);
      if (failures.length > 0) throw failures[0];
      return messages.map((message) => titleOf(message).split(":")[0]).join(", ");
    },
  };
  return watch;
}
