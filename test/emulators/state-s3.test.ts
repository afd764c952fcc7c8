import { randomUUID } from "node:crypto";
import { CreateBucketCommand, S3Client } from "@aws-sdk/client-s3";
import { beforeAll, expect, it, vi } from "vitest";
import { openStateStore } from "../../adapters/state/open.ts";
import { StateError } from "../../shared/util/versioned-document.ts";
import { describeStateContract } from "../adapters/state/contract.ts";
import { startMoto } from "../support/moto.ts";

beforeAll(async () => {
  const moto = await startMoto();
  for (const [name, value] of Object.entries(moto.env)) vi.stubEnv(name, value);
  await new S3Client(moto.config).send(new CreateBucketCommand({ Bucket: "state" }));
  return () => moto.close();
});

describeStateContract("S3", () => `s3://state/${randomUUID()}`);

it("does not take a missing bucket for a first run", async () => {
  const store = await openStateStore("s3://mistyped");
  await expect(store.read("a.json")).rejects.toThrow(StateError);
});
