export function onLines(stream, handle) {
  let rest = '';
  stream.setEncoding('utf8').on('data', (chunk) => {
    const lines = chunk.split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop();
    for (const line of lines) handle(line);
  });
}

export function onBody(stream, handle) {
  const chunks = [];
  stream.on('data', (chunk) => chunks.push(chunk)).on('end', () => handle(Buffer.concat(chunks)));
}
