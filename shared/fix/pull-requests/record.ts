// driftwall's only record of a pull request: a hidden comment in its description.
import * as z from "zod";
import { SEVERITIES } from "../../model/report.ts";

const MARKER = /^<!-- driftwall:v1 ([A-Za-z\d+/=]+) -->[ \t\r]*$/m;

/** Leaves room in a description for the part that people read. */
const MAX_MARKER = 40_000;

const schema = z.object({
  cause: z.string(),
  /** Digests of the edit and of the proposal's words. */
  edit: z.string(),
  words: z.string(),
  /** Each scope with its findings' ids. Empty where they were too many to hold. */
  findings: z.array(z.tuple([z.string(), z.array(z.string())])),
  closedByUs: z.boolean().optional(),
  // The first release wrote none of the rest.
  /** It was closed because its proof had lapsed. */
  lapsed: z.boolean().optional(),
  severity: z.enum(SEVERITIES).optional(),
  /** Digests of the title and of each line that driftwall wrote, to tell them from a person's. */
  title: z.string().optional(),
  lines: z.string().optional(),
  /** Digests of the scopes that the proof read, and its baseline paths. */
  read: z.array(z.string()).optional(),
  inputs: z.array(z.string()).optional(),
  /** For the digest of each scope, a digest of the sources that the edit admits there. */
  aims: z.record(z.string(), z.string()).optional(),
});

export type PullRecord = z.infer<typeof schema>;

function encode(record: PullRecord): string {
  return `<!-- driftwall:v1 ${Buffer.from(JSON.stringify(record)).toString("base64")} -->`;
}

export function isRecordable(record: PullRecord): boolean {
  return encode({ ...record, lines: undefined, closedByUs: true, lapsed: true }).length <= MAX_MARKER;
}

/** Records all findings or none: with only some, the pull request could be closed while the others remain. */
export function formatMarker(record: PullRecord): string {
  return encode(isRecordable(record) ? record : { ...record, findings: [], read: [], aims: {} });
}

export function isMarker(line: string): boolean {
  return MARKER.test(line);
}

export function withRecord(body: string, record: PullRecord): string {
  return body.replace(MARKER, () => formatMarker(record));
}

/** Returns `undefined` if the comment is missing, damaged or from a newer release. */
export function parseMarker(body: string): PullRecord | undefined {
  try {
    return schema.parse(JSON.parse(Buffer.from(MARKER.exec(body)?.[1] ?? "", "base64").toString()));
  } catch {
    return undefined;
  }
}

export function recordedFindings({ findings }: PullRecord): { scope: string; id: string }[] {
  return findings.flatMap(([scope, ids]) => ids.map((id) => ({ scope, id })));
}

/** The ids of the findings that a description has on record. */
export function recordedIds(body: string): string[] {
  return parseMarker(body)?.findings.flatMap(([, ids]) => ids) ?? [];
}
