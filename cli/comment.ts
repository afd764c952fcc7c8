import { Command } from "commander";
import { localFiles } from "../adapters/files.ts";
import { readText } from "../shared/input/text.ts";
import { InputError } from "../shared/util/errors.ts";
import { withExamples } from "./help.ts";
import { print } from "./terminal.ts";

interface Options {
  readonly repository: string;
  readonly pull: number;
  readonly key: string;
}

function parseNumber(text: string): number {
  if (/^[1-9]\d{0,9}$/.test(text)) return Number(text);
  throw new InputError(`--pull takes the number of a pull request, not "${text}"`);
}

async function run(file: string, { repository, pull, key }: Options): Promise<void> {
  const text = await readText(localFiles, file);
  const { connectGitHub } = await import("../adapters/github/client.ts");
  const { keepComment } = await import("../adapters/github/comment.ts");
  print([await keepComment(connectGitHub(process.env, repository, {}), pull, key, text)]);
}

export function commentCommand(): Command {
  const command = new Command("comment")
    .description("keep a Markdown report as one comment on a GitHub pull request (GITHUB_TOKEN)")
    .argument("<file>", "the Markdown report to post")
    .requiredOption("--repository <owner/name>", "the repository")
    .requiredOption("--pull <number>", "the pull request", parseNumber)
    .option("--key <text>", "a name for this comment; another name gets another comment", "preview")
    .action(run);
  return withExamples(command, {
    "Post a preview, or update it": "comment preview.md --repository acme/infra --pull 12",
  });
}
