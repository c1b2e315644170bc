import { BoundedMap } from '../protocol/bounded-map.js';
import { isArray, isObject, member, stringMember } from '../protocol/json.js';

const TOOLS_KEPT = 4096;
const HEADER_NAME = /^[!#$%&'*+.^_`|~0-9A-Za-z-]+$/;

/** An argument that travels in an HTTP header too. */
export interface MirroredParam {
  /** In lower case, with its `mcp-param-` prefix. */
  readonly header: string;
  readonly path: readonly string[];
}

export interface KnownTool {
  readonly mirrored: readonly MirroredParam[];
  readonly outputSchema: unknown;
}

/** What `tools/list` results have said about the upstream's tools. */
export class ToolCatalog {
  private readonly tools: BoundedMap<string, KnownTool>;

  constructor(onDrop: () => void) {
    this.tools = new BoundedMap(TOOLS_KEPT, onDrop);
  }

  /** Returns the names in the result. */
  learn(listResult: unknown): string[] {
    const tools = member(listResult, 'tools');
    return (isArray(tools) ? tools : []).flatMap((tool) => {
      const name = stringMember(tool, 'name');
      if (name === undefined) return [];
      this.tools.set(name, {
        mirrored: mirroredParams(member(tool, 'inputSchema'), []),
        outputSchema: member(tool, 'outputSchema'),
      });
      return [name];
    });
  }

  get(name: string | undefined): KnownTool | undefined {
    return name === undefined ? undefined : this.tools.get(name);
  }
}

function mirroredParams(schema: unknown, path: readonly string[]): MirroredParam[] {
  const properties = member(schema, 'properties');
  return Object.entries(isObject(properties) ? properties : {}).flatMap(([key, property]) => {
    const name = stringMember(property, 'x-mcp-header');
    if (name === undefined || !HEADER_NAME.test(name)) return mirroredParams(property, [...path, key]);
    return [{ header: `mcp-param-${name.toLowerCase()}`, path: [...path, key] }];
  });
}
