import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { decodeText } from "../input/text.ts";
import type { EditedFile } from "./plan.ts";

/** Variable files and Talos configs hold secrets, so they get only the one line of context that `git apply` needs. */
function contextLines({ path, before }: EditedFile): number {
  return /\.tfvars(\.json)?$/.test(path) || decodeText(before, path).includes("NetworkRuleConfig") ? 1 : 3;
}

/** Diffs raw bytes, as `git apply` compares bytes whatever the file's encoding is. */
export function unifiedDiff(files: readonly EditedFile[]): Uint8Array {
  const raw = (content: Uint8Array): string => Buffer.from(content).toString("latin1");
  const patches = files.map((file) => {
    const [from, to] = [`a/${file.path}`, `b/${file.path}`];
    const options = { context: contextLines(file), headerOptions: FILE_HEADERS_ONLY };
    return createTwoFilesPatch(from, to, raw(file.before), raw(file.after), undefined, undefined, options);
  });
  return Buffer.from(patches.join(""), "latin1");
}
