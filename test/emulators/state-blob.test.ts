import { randomUUID } from "node:crypto";
import { inspect } from "node:util";
import { type ContainerClient, ContainerSASPermissions } from "@azure/storage-blob";
import { beforeAll, expect, it } from "vitest";
import { openStateStore } from "../../adapters/state/open.ts";
import { StateError } from "../../shared/util/versioned-document.ts";
import { describeStateContract } from "../adapters/state/contract.ts";
import { startAzurite } from "../support/azurite.ts";

let azurite: Awaited<ReturnType<typeof startAzurite>>;
let container: ContainerClient;
beforeAll(async () => {
  azurite = await startAzurite();
  container = (await azurite.service.createContainer("state")).containerClient;
  return () => azurite.close();
});

const signedIn = () => ({ azureCredential: azurite.credential });
const sasUrl = (permissions) =>
  container.generateSasUrl({
    permissions: ContainerSASPermissions.parse(permissions),
    expiresOn: new Date(Date.now() + 3_600_000),
  });

describeStateContract("Blob storage with a credential", () => `${container.url}/${randomUUID()}`, signedIn);
describeStateContract("Blob storage with a SAS", async () => (await sasUrl("rw")).replace("?", `/${randomUUID()}?`));

it("names the store without its SAS when a write is denied", async () => {
  const store = await openStateStore(await sasUrl("r"));
  const error = await store.write("a.json", "1", undefined).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(StateError);
  expect(error.message).toContain(`${container.url}: HTTP 403`);
  expect(inspect(error, { depth: null })).not.toContain("sig=");
});

it("does not take a missing container for a first run", async () => {
  const store = await openStateStore(`${azurite.service.url}/mistyped`, signedIn());
  await expect(store.read("a.json")).rejects.toThrow(/ContainerNotFound/);
});
