// The templates of one baseline, with the stack names and environments that a CDK manifest gives them.
import { posix } from "node:path";
import * as z from "zod";
import type { Document } from "../../../input/document.ts";
import { groupBy, isRecord } from "../../../util/collections.ts";
import { fileOf } from "../../path-contents.ts";

export interface Environment {
  readonly account?: string;
  readonly region?: string;
}

export interface Template extends Environment {
  readonly document: Document;
  readonly file: string;
  /** The file's name, or its path if another template has the same name. */
  readonly label: string;
  readonly fromCdk: boolean;
  readonly stackName?: string;
}

const CDK_STACK = "aws:cloudformation:stack";

const artifactSchema = z.object({
  type: z.literal(CDK_STACK),
  environment: z.string().optional(),
  properties: z.object({ templateFile: z.string(), stackName: z.string().optional() }),
});

function membersOf(value: unknown, key: string): [string, Record<string, unknown>][] {
  const section = isRecord(value) ? value[key] : undefined;
  return Object.entries(isRecord(section) ? section : {}).map(([id, member]) => [id, isRecord(member) ? member : {}]);
}

export function isTemplate({ value }: Document): boolean {
  const isResource = ([id, { Type }]: [string, Record<string, unknown>]): boolean =>
    id.startsWith("Fn::") || (typeof Type === "string" && Type.includes("::"));
  return isRecord(value) && ("AWSTemplateFormatVersion" in value || membersOf(value, "Resources").some(isResource));
}

/** The `manifest.json` of a `cdk.out` folder. */
export function isCdkManifest({ value }: Document): boolean {
  return membersOf(value, "artifacts").some(([, { type }]) => type === CDK_STACK);
}

function cdkStacks(manifest: Document): [string, Partial<Template>][] {
  return membersOf(manifest.value, "artifacts").flatMap(([id, written]): [string, Partial<Template>][] => {
    const artifact = artifactSchema.safeParse(written).data;
    if (!artifact) return [];
    const { templateFile, stackName = id } = artifact.properties;
    const parts = /^aws:\/\/(.+)\/(.+)$/.exec(artifact.environment ?? "")?.slice(1) ?? [];
    const [account, region] = parts.map((part) => (part.startsWith("unknown-") ? undefined : part));
    return [[posix.join(posix.dirname(fileOf(manifest)), templateFile), { stackName, account, region, fromCdk: true }]];
  });
}

function looksLikeCdk({ value }: Document, file: string): boolean {
  return (
    file.endsWith(".nested.template.json") ||
    membersOf(value, "Parameters").some(([id]) => id === "BootstrapVersion") ||
    membersOf(value, "Resources").some(
      ([, { Type, Metadata }]) => Type === "AWS::CDK::Metadata" || (isRecord(Metadata) && "aws:cdk:path" in Metadata),
    )
  );
}

export function findTemplates(documents: readonly Document[]): Template[] {
  const stacks = new Map(documents.filter(isCdkManifest).flatMap(cdkStacks));
  const templates = documents.filter(isTemplate);
  const byFileName = groupBy(templates, (document) => posix.basename(fileOf(document)));
  return templates.map((document) => {
    const file = posix.normalize(fileOf(document));
    const label = byFileName.get(posix.basename(file))?.length === 1 ? posix.basename(file) : file;
    return { document, file, label, fromCdk: looksLikeCdk(document, file), ...stacks.get(file) };
  });
}
