// Stores the latest report, and the whole ledger for the command to read.

import { markSnoozed } from "../alerts/snoozes.ts";
import { LEDGER } from "../analysis/addresses/ledger.ts";
import { isAddressKey } from "../analysis/lookups.ts";
import { timelineSection } from "../history/formats/timeline.ts";
import { refreshRecent } from "../history/recent.ts";
import { htmlReportPieces } from "../report/html/page.ts";
import { messageOf } from "../util/errors.ts";
import { jsonLinePieces } from "../util/json-pieces.ts";
import { readDocument, replaceText, updateDocument } from "../util/versioned-document.ts";
import { plural } from "../util/words.ts";
import { joinLedgers, readDocuments } from "./documents.ts";
import type { Job } from "./io.ts";
import { mergeReport } from "./merge.ts";
import { logFailure, withFirstSeen } from "./record-history.ts";
import { COORDINATOR_STATE, findingsDoc, ledgerDoc } from "./records.ts";

const WAIT_SECONDS = 5;

export async function publish(job: Job, edition: string): Promise<void> {
  const { ports } = job;
  const state = await readDocument(ports.state, COORDINATOR_STATE);
  const stored = state.edition ?? "";
  if (stored > edition) return;
  // This task is queued before the coordinator's state is stored, so that no crash between the two can lose it.
  if (stored < edition) return ports.queue.send([{ kind: "publish", edition }], WAIT_SECONDS);
  const members = Object.entries(state.members);
  // The history is read before the findings, so that the two are never in memory together.
  const marks = new Map(members.map(([id, { outline }]) => [id, [outline?.contents, outline?.calls]]));
  const timelines = await timelineSection(refreshRecent(ports.state, marks, ports.now().toISOString()));
  if (timelines.failure) logFailure(ports, timelines.failure);
  const reporting = members.flatMap(([id, { outline }]) => (outline?.reports.length ? id : []));
  const results = await readDocuments(ports, reporting, findingsDoc);
  // A scope whose findings cannot be fetched must not look clean.
  for (const [id, progress] of members)
    progress.overdue ||= Boolean(progress.outline?.reports.length) && !results.has(id);
  const merged = await withFirstSeen(ports, mergeReport(job, state, results));
  // Snoozes that cannot be read must not cost the report.
  const report = await markSnoozed(ports.state, merged, ports.now()).catch((error: unknown) => {
    ports.log({ level: "error", event: "snoozes-unread", message: messageOf(error) });
    return merged;
  });
  await replaceText(ports.state, "report.json", () => jsonLinePieces(report));

  await replaceText(ports.state, "report.html", () => htmlReportPieces(report, timelines.section));

  const holding = members.flatMap(([id, { outline }]) => (outline?.offers.some(isAddressKey) ? id : []));
  const ledgers = await readDocuments(ports, holding, ledgerDoc);
  await updateDocument(ports.state, LEDGER, (ledger) => joinLedgers([ledger, ...ledgers.values()]));
  ports.log({ level: "info", event: "report-stored", findings: report.findings.length });
  const lost = reporting.length - results.size + holding.length - ledgers.size;
  if (lost > 0) throw new Error(`the stored report is incomplete, as ${plural(lost, "document")} could not be read`);
}
