const escape = (text) => String(text).replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

export function page(greeting, { instance, pid, visits }) {
  return `<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${escape(greeting)}</title>
<style>
  :root { color-scheme: light dark; font: 17px/1.6 system-ui, sans-serif; }
  body { max-width: 42rem; margin: 12vh auto; padding: 0 1.5rem; }
  h1 { font-size: 2.4rem; line-height: 1.2; margin-bottom: 0; }
  h1::before { content: '⬢ '; color: #e8a317; }
  dt { margin-top: 1.2rem; }
  dd { margin: 0.3rem 0; padding: 0.5rem 0.8rem; border-radius: 6px; background: #8882; font: 15px/1.6 monospace; }
</style>
<h1>${escape(greeting)}</h1>
<p>This is instance ${escape(instance)}, process ${pid}, on its visit number ${visits}. Try these in a terminal:</p>
<dl>
  <dt>See what runs, and where<dd>skep status hello
  <dt>Kill this process, and see skep replace it<dd>kill -9 ${pid}; skep status hello
  <dt>Run more copies<dd>skep scale hello/web 4
  <dt>Deploy a change<dd>skep apply examples/hello --var greeting=Ahoy
  <dt>Run a job<dd>skep run hello/count
  <dt>Follow the logs<dd>skep logs hello -f
</dl>
</html>
`;
}
