// `terraform fmt` lines up the `=` signs, and the comments, of neighbouring lines. A new value can upset both.

/** A line, cut before its `=` and before its comment. */
interface Line {
  cells: [lead: string, assignment: string, comment: string];
  readonly ending: string;
}

/** No text fits two alternatives, or a string with no end on its line would take exponential time. */
const STRING = String.raw`"(?:\\.|\$\$\{|\$\{(?:"(?:\\.|[^"\\])*"|[^}"])*\}|(?!\$\$?\{)[^"\\])*"`;
const TOKEN = new RegExp(String.raw`${STRING}|/\*.*?(?:\*/|$)|#.*|//.*|<<-?[\w-]+|[=!<>]=|=>|[=([{)\]}]`, "g");

/** `until` matches the end of a heredoc or a comment that the line leaves open. */
function splitCells(text: string): { cells: Line["cells"]; until?: RegExp } {
  let equals: number | undefined;
  let comment = text.length;
  let depth = 0;
  let until: RegExp | undefined;
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (/^(#|\/\/)/.test(token)) comment = text.slice(0, index).trim() === "" ? text.length : index;
    else if (token.startsWith("<<")) until = new RegExp(`^\\s*${token.replace(/^<<-?/, "")}\\s*$`);
    else if (token.startsWith("/*") && !token.endsWith("*/")) until = /\*\//;
    else if (token === "=") equals ??= index;
    else if (equals !== undefined && token.length === 1) depth += "([{".includes(token) ? 1 : -1;
  }
  // A value that spans several lines is not aligned.
  const split = equals !== undefined && depth === 0 ? equals : comment;
  return { cells: [text.slice(0, split), text.slice(split, comment), text.slice(comment)], until };
}

function parseLines(text: string): Line[] {
  const lines: Line[] = [];
  let open: RegExp | undefined;
  for (const [whole, content = "", ending = ""] of text.matchAll(/([^\n]*?)(\r?\n|$)/g)) {
    const last = lines.at(-1);
    if (open && last) {
      lines[lines.length - 1] = { ...last, ending: last.ending + whole };
      if (open.test(content)) open = undefined;
      continue;
    }
    const { cells, until } = splitCells(content);
    lines.push({ cells, ending });
    open = until;
  }
  return lines;
}

function alignColumn(lines: readonly Line[], column: 1 | 2): void {
  const leftOf = ({ cells }: Line): string => cells.slice(0, column).join("").trimEnd();
  const widthOf = (line: Line): number => Array.from(leftOf(line)).length;
  let chain: Line[] = [];
  for (const line of [...lines, undefined]) {
    if (line?.cells[column]) {
      chain.push(line);
      continue;
    }
    const width = chain.reduce((widest, each) => Math.max(widest, widthOf(each)), 0);
    for (const each of chain) {
      const padded = each.cells[column - 1] ? column - 1 : 0;
      const gap = " ".repeat(width - widthOf(each) + 1);
      each.cells[padded] = each.cells[padded]?.trimEnd() + gap;
    }
    chain = [];
  }
}

function align(text: string): string {
  const lines = parseLines(text);
  alignColumn(lines, 1);
  alignColumn(lines, 2);
  return lines.map(({ cells, ending }) => cells.join("") + ending).join("");
}

/** Aligns the edited text only if the file was aligned before. */
export function realign(before: string, after: string): string {
  return align(before) === before ? align(after) : after;
}
