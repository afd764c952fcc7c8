// Terragrunt's functions deal in absolute paths. This maps them to the paths of the baseline's files.

import { posix } from "node:path";
import type { Place } from "../../../../util/errors.ts";
import { string } from "../../../values/value.ts";
import type { FileAccess } from "../hcl/scope.ts";
import type { ModuleFiles } from "../module-files.ts";

export class UnitFiles {
  /** The unit's folder, as an absolute path. */
  readonly folder: string;

  /** `reader` starts from the unit's folder. */
  constructor(
    readonly reader: ModuleFiles,
    private readonly shownFolder: string,
  ) {
    this.folder = posix.resolve(shownFolder);
  }

  /** An absolute path as the baseline's paths are written. */
  shown(path: string): string {
    return posix.join(this.shownFolder, this.fromUnit(path));
  }

  /** What `file()` and the related functions see from a folder. */
  from(folder: string): FileAccess {
    const { reader } = this;
    const locate = (path: string): string => this.fromUnit(posix.resolve(folder, path));
    return {
      read: (path, place) => reader.read(locate(path), place),
      absolute: (path) => string(posix.resolve(folder, path)),
      exists: (path, place) => reader.exists(locate(path), place),
      template: (path, place) => reader.template(locate(path), place),
      find: (path, patterns, place) => reader.find(locate(path), patterns, place),
    };
  }

  has(path: string, place: Place): boolean {
    return this.reader.isPresent(this.fromUnit(path), place);
  }

  /** The nearest folder, from this one upwards, that holds the name. */
  folderWith(name: string, start: string, place: Place): string | undefined {
    for (let folder = start; ; folder = posix.dirname(folder)) {
      if (this.has(posix.join(folder, name), place)) return folder;
      if (folder === "/") return undefined;
    }
  }

  private fromUnit(path: string): string {
    return posix.relative(this.folder, path) || ".";
  }
}
