/** HTML that is safe to emit. Only `html` and `trusted` make one. */
export interface Markup {
  readonly markup: string;
}

type Part = Markup | string | number | false | null | undefined | readonly Part[];

/** A template that escapes every string put into it. Attribute values must be quoted. */
export function html(strings: TemplateStringsArray, ...parts: Part[]): Markup {
  // The template's own indentation would be half of the page.
  const pieces = strings.map((text, index) => text.replace(/\n\s*/g, '\n') + render(parts[index]));
  return { markup: pieces.join('') };
}

/** For our own scripts and styles, never for anything read from a log. */
export function trusted(markup: string): Markup {
  return { markup };
}

export type Cell = Markup | string;

export function table(headers: readonly string[], rows: readonly (readonly Cell[])[]): Markup {
  const body = rows.map(
    (cells) =>
      html`<tr>
        ${cells.map((cell) => html`<td>${cell}</td>`)}
      </tr>`,
  );
  return html`<table>
    <thead>
      <tr>
        ${headers.map((header) => html`<th>${header}</th>`)}
      </tr>
    </thead>
    ${body}
  </table>`;
}

function render(part: Part): string {
  if (part === false || part == null) return '';
  if (typeof part !== 'object') return String(part).replace(/[&<>"']/g, (found) => `&#${found.charCodeAt(0)};`);
  return 'markup' in part ? part.markup : part.map(render).join('');
}
