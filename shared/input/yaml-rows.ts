// A row is a list item on one line, such as `- { from: 10.0.0.0/8, ports: [ 22, 80 ] }`. A large baseline is nearly
// all rows, and splitting them here saves the parser a dozen events for each.

const WORD = String.raw`[\w./@*()-]+(?::+[\w./@*()-]+)*`;
/** Holds no comma, bracket, comment or escape. */
const SCALAR = String.raw`(?:(?=\w)${WORD}(?: ${WORD})*|"[\w./@*(): -]*")`;
const PAIR = String.raw`(?!null|true|false)[a-z][a-zA-Z]{0,30}: (?:${SCALAR}|\[ ?${SCALAR}(?:, ${SCALAR})* ?\])`;
const ROW = String.raw`(?=.{1,2000}$)\{ ${PAIR}(?:, ${PAIR})* \}$`;
/** Neighbouring rows of one list. The bound keeps the search's stack small. */
const BLOCK = new RegExp(String.raw`^( *- )${ROW}(?:\r?\n\1${ROW}){0,200}`, "gm");

export interface MaskedRows {
  /** The text with an empty scalar and a comment in place of each block of rows. Offsets still fit. */
  readonly masked: string;
  /** Where each block ends, by the offset just after its first brace. */
  readonly blocks: Map<number, number>;
}

export function maskRows(text: string): MaskedRows {
  const blocks = new Map<number, number>();
  const masked = text.replace(BLOCK, (block, dash: string, offset: number) => {
    blocks.set(offset + dash.length + 1, offset + block.length);
    return `${dash}'' #`.padEnd(block.length);
  });
  return { masked, blocks };
}

/** Reads what stands between a row's braces. Undefined if it has a key twice. */
export function readRow(pairs: string, resolve: (plain: string) => unknown): Record<string, unknown> | undefined {
  const scalarOf = (written: string): unknown => (written.startsWith('"') ? written.slice(1, -1) : resolve(written));
  const row: Record<string, unknown> = {};
  for (let start = 1; start < pairs.length; ) {
    const colon = pairs.indexOf(":", start);
    const key = pairs.slice(start, colon);
    if (Object.hasOwn(row, key)) return undefined;
    const isList = pairs[colon + 2] === "[";
    const comma = pairs.indexOf(",", isList ? pairs.indexOf("]", colon) : colon);
    const end = comma < 0 ? pairs.length - 1 : comma;
    row[key] = isList
      ? pairs
          .slice(colon + 3, end - 1)
          .trim()
          .split(", ")
          .map(scalarOf)
      : scalarOf(pairs.slice(colon + 2, end));
    start = end + 2;
  }
  return row;
}
