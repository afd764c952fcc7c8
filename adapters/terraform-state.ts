import { memoise } from "../shared/util/cache.ts";
import { InputError } from "../shared/util/errors.ts";
import { StateError } from "../shared/util/versioned-document.ts";
import type { BlobOptions } from "./state/blob.ts";
import { openStateStore } from "./state/open.ts";

const OBJECT = /^((?:s3|https?):\/\/[^?]+)\/([^/?]+)(\?.*)?$/is;

/** Reads the Terraform state at an `s3://` or Blob URL. It takes no lock and writes nothing. */
export async function readTerraformState(url: string, options?: BlobOptions): Promise<string> {
  // The query may be a SAS.
  const file = url.replace(/\?.*/s, "");
  const [, folder, name, query = ""] = OBJECT.exec(url) ?? [];
  if (!folder || !name) {
    const forms = "s3://BUCKET/KEY or https://ACCOUNT.blob.core.windows.net/CONTAINER/KEY";
    throw new InputError(`the URL of a Terraform state is written ${forms}`, { file });
  }
  const store = await openStateStore(folder + query, options);
  const stored = await store.read(/^s3:/i.test(url) ? name : decodeURIComponent(name)).catch((error: unknown) => {
    if (!(error instanceof StateError)) throw error;
    throw new Error(`could not read the Terraform state ${file}: ${error.detail}`);
  });
  if (!stored) throw new InputError("there is no Terraform state here", { file });
  return stored.text;
}

/** Reads each state once, as `fix` loads a baseline again for every edit. */
export function terraformStateReader(): (url: string) => Promise<string> {
  return memoise(readTerraformState);
}
