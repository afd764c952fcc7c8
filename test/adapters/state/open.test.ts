import { once } from "node:events";
import { createServer } from "node:http";
import { inspect } from "node:util";
import { afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { openStateStore } from "../../../adapters/state/open.ts";
import { readTerraformState } from "../../../adapters/terraform-state.ts";
import { InputError } from "../../../shared/util/errors.ts";
import { StateError } from "../../../shared/util/versioned-document.ts";

const SAS = "sv=2025-01-05&sig=SECRET";
afterEach(() => vi.unstubAllEnvs());

/** Answers every request with one error, in the XML that S3 and Blob storage share, quoting the request. */
async function refusingServer(status, code) {
  const paths = [];
  const server = createServer((request, response) => {
    paths.push(request.url.split("?")[0]);
    if (!status) return request.socket.destroy();
    const message = request.url.replaceAll("&", "&amp;");
    response.writeHead(status, { "content-type": "application/xml" });
    response.end(`<?xml version="1.0"?><Error><Code>${code}</Code><Message>${message}</Message></Error>`);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return { origin: `http://127.0.0.1:${server.address().port}`, paths };
}

async function expectStateError(promise, says) {
  const error = await promise.catch((thrown) => thrown);
  expect(error).toBeInstanceOf(StateError);
  expect(error.message).toMatch(says);
  expect(inspect(error, { depth: null })).not.toContain("SECRET");
}

it.each([
  { location: " ", says: /empty/ },
  { location: "package.json", says: /is a file, not a folder/ },
  { location: "gs://bucket", says: /gs:\/\// },
  { location: "s3://", says: /s3:\/\/BUCKET/ },
  { location: "s3:/bucket", says: /s3:\/\/BUCKET/ },
  { location: `https://127.0.0.1/account?${SAS}`, says: /CONTAINER/ },
  { location: `https://not a host/state?${SAS}`, says: /CONTAINER/ },
  { location: `127.0.0.1/account/state?${SAS}`, says: /not a URL/ },
  { location: "https://127.0.0.1/account/state", says: /not https:\/\/127.0.0.1/ },
])("refuses $location", async ({ location, says }) => {
  const error = await openStateStore(location).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toMatch(says);
  expect(inspect(error)).not.toContain("SECRET");
});

// Opening a store sends nothing.
describe("the user's Azure token", () => {
  it.each(["core.windows.net", "core.usgovcloudapi.net", "core.chinacloudapi.cn"])("may go to %s", async (domain) => {
    const location = `https://account.blob.${domain}/state`;
    expect(await openStateStore(location)).toMatchObject({ location });
  });

  it.each([
    "https://storage.invalid/state",
    "https://account.blob.core.windows.net.invalid/state",
    "https://account.blob.core.windows.net@storage.invalid/state",
    "https://storage.invalid/account.blob.core.windows.net",
    "http://account.blob.core.windows.net/state",
  ])("never goes to %s", async (location) => {
    await expect(openStateStore(location)).rejects.toThrow(/is written https:.*, not http/);
  });
});

describe("S3", () => {
  async function refusedBy(status, code) {
    const { origin, paths } = await refusingServer(status, code);
    vi.stubEnv("AWS_ENDPOINT_URL", origin);
    return { store: await openStateStore("s3://bucket/team/prod/"), paths };
  }

  it("finds a key absent under its prefix", async () => {
    const { store, paths } = await refusedBy(404, "NoSuchKey");
    expect(await store.read("a.json")).toBeUndefined();
    expect(paths).toEqual(["/bucket/team/prod/a.json"]);
  });

  it.each([
    [403, "AccessDenied", /a.json in the state store s3:\/\/bucket\/team\/prod.*s3:ListBucket/],
    [404, "NoSuchBucket", /NoSuchBucket/],
    [0, "a dropped connection", /could not/],
  ])("takes %i %s for neither a first run nor a conflict", async (status, code, says) => {
    const { store } = await refusedBy(status, code);
    await expectStateError(store.read("a.json"), says);
    await expectStateError(store.write("a.json", "1", undefined), says);
  });

  it.each([
    [412, "PreconditionFailed"],
    [409, "ConditionalRequestConflict"],
    [404, "NoSuchKey"],
  ])("takes %i %s for a lost race", async (status, code) => {
    const { store } = await refusedBy(status, code);
    expect(await store.write("a.json", "1", '"etag"')).toBe(false);
  });
});

describe("Blob storage", () => {
  async function refusedBy(status, code) {
    const { origin, paths } = await refusingServer(status, code);
    return { store: await openStateStore(`${origin}/account/state/my%20team/?${SAS}`), paths };
  }

  it("finds a key absent under its prefix", async () => {
    const { store, paths } = await refusedBy(404, "BlobNotFound");
    expect(await store.read("a.json")).toBeUndefined();
    expect(paths).toEqual(["/account/state/my%20team/a.json"]);
  });

  it("gives no advice about writing when a Terraform state is refused", async () => {
    const file = `${(await refusingServer(403, "AuthorizationFailure")).origin}/account/state/prod.tfstate`;
    await expect(readTerraformState(`${file}?${SAS}`)).rejects.toMatchObject({
      message: `could not read the Terraform state ${file}: HTTP 403 AuthorizationFailure`,
    });
  });

  it.each([
    [403, "AuthorizationPermissionMismatch", /Storage Blob Data Contributor/],
    [404, "ContainerNotFound", /ContainerNotFound/],
    [412, "LeaseIdMissing", /LeaseIdMissing/],
    [0, "a dropped connection", /could not/],
  ])("takes %i %s for neither a first run nor a conflict, and hides the SAS", async (status, code, says) => {
    const { store } = await refusedBy(status, code);
    await Promise.all([
      expectStateError(store.read("a.json"), says),
      expectStateError(store.write("a.json", "1", undefined), says),
    ]);
  });
});
