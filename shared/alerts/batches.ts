// Groups one destination's notifications into a few messages.

import { rankOf } from "../model/severity.ts";
import { groupAlike, groupBy, unique } from "../util/collections.ts";
import { isClosing, type Notification } from "./lifecycle.ts";
import type { Thread } from "./records.ts";

const MAX_MESSAGES = 5;
const MAX_DETAILED = 2;

/** The notifications of one message: open before closed, and the worst first. */
export interface Batch {
  readonly notifications: readonly [Notification, ...Notification[]];
  readonly digest: boolean;
  readonly thread: Thread | undefined;
}

/** Whether a message for people has room for the details of every alert, and not only of the worst. */
export function isShownWhole({ notifications, digest }: Batch): boolean {
  return !digest && notifications.length <= MAX_DETAILED;
}

export function threadKey({ channel, ts }: Thread): string {
  return `${channel} ${ts}`;
}

function resourceKey({ tracked: { concern: alert } }: Notification): string {
  return `${alert.scope} ${alert.resource.id}`;
}

export function countResources(notifications: readonly Notification[]): number {
  return unique(notifications.map(resourceKey)).length;
}

/** A scope that has left the scan ranks above the alerts that close with it. */
function sortRank(notification: Notification): number {
  if (!isClosing(notification)) return 0;
  return notification.reason === "unlisted" ? 1 : 2;
}

function byUrgency(a: Notification, b: Notification): number {
  const severity = ({ tracked }: Notification): number => rankOf(tracked.concern.severity);
  return sortRank(a) - sortRank(b) || severity(b) - severity(a);
}

/** Groups by Slack thread, else by shared cause, else by firewall. */
function groupRelated(notifications: readonly Notification[]): Notification[][] {
  const byCause = [...groupBy(notifications, ({ tracked }) => tracked.concern.cause)];
  const shared = new Set(byCause.filter(([, same]) => countResources(same) > 1).map(([cause]) => cause));
  const groupKey = (notification: Notification): string | undefined => {
    const { cause } = notification.tracked.concern;
    if (notification.thread) return threadKey(notification.thread);
    if (notification.reason === "unlisted" || notification.reason === "retired") return "retired";
    return cause !== undefined && shared.has(cause) ? cause : resourceKey(notification);
  };
  return groupAlike(notifications, (notification) => `${isClosing(notification)} ${groupKey(notification)}`);
}

function toBatch([first, ...rest]: readonly Notification[], digest: boolean): Batch[] {
  return first ? [{ notifications: [first, ...rest], digest, thread: digest ? undefined : first.thread }] : [];
}

export function buildBatches(notifications: readonly Notification[]): Batch[] {
  const sorted = notifications.toSorted(byUrgency);
  const groups = groupRelated(sorted);
  const isFirstScan = notifications.some(({ target, tracked }) => tracked.initial && !tracked.told[target]);
  if (groups.length > (isFirstScan ? 1 : MAX_MESSAGES)) return toBatch(sorted, true);
  return groups.flatMap((group) => toBatch(group, false));
}
