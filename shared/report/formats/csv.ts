import { stringify } from "csv-stringify/sync";
import { partPhrases } from "../../model/describe/phrases.ts";
import type { Finding, Report } from "../../model/report.ts";
import { printable } from "../../util/words.ts";
import { placesOf, ruleLine, snoozeLines } from "../details.ts";

/** A spreadsheet's cell holds about 32,000 characters. */
const MAX_PHRASES = 100;

const COLUMNS: Readonly<Record<string, (finding: Finding) => string | number | undefined>> = {
  id: ({ id }) => id,
  severity: ({ severity }) => severity,
  check: ({ check }) => check,
  scope: ({ scope }) => scope,
  resource_kind: ({ resource }) => resource.kind,
  resource_id: ({ resource }) => resource.id,
  resource_name: ({ resource }) => resource.name,
  direction: ({ direction }) => direction,
  reach: ({ reach }) => reach,
  summary: ({ summary }) => summary,
  traffic: ({ traffic }) => partPhrases(traffic, MAX_PHRASES).join("; "),
  rules: ({ rules }) => rules.map(ruleLine).join("; "),
  remedy: ({ remedy }) => remedy.text,
  file: (finding) => placesOf(finding)[0]?.file,
  line: (finding) => placesOf(finding)[0]?.line,
  change: ({ change }) => change,
  snoozed: (finding) => snoozeLines(finding)[0],
};

/**
 * A spreadsheet skips spaces before a formula, and in many locales it starts a cell at each semicolon, quoted or not.
 * The library's own guard covers neither.
 */
function escapeFormula(value: string | number = ""): string {
  return printable(String(value)).replace(/(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g, "$1'");
}

/** One row for each finding. */
export function csvReport({ findings }: Report): string {
  const rows = findings.map((finding) => Object.values(COLUMNS).map((cell) => escapeFormula(cell(finding))));
  return stringify([Object.keys(COLUMNS), ...rows], { record_delimiter: "windows" });
}
