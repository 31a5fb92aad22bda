// What other people's code the command's bundle holds, for those who audit it.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const manifestIn = (folder) => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
const folderOf = (file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file)?.[0];

function locate(name, from) {
  const folder = join(from, 'node_modules', name);
  return existsSync(folder) || from === '.' ? folder : locate(name, dirname(from));
}

function withDependencies(folder) {
  const names = Object.keys(manifestIn(folder).dependencies ?? {});
  return [folder, ...names.flatMap((name) => withDependencies(locate(name, folder)))];
}

function licenceTextIn(folder, files) {
  const textsOf = (pattern) =>
    readdirSync(folder)
      .filter((file) => pattern.test(file))
      .map((file) => readFileSync(join(folder, file), 'utf8').trim());
  const own = textsOf(/^(licen[cs]e|notice|copying)/i);
  if (own.length > 0) return own.join('\n\n');
  // Some packages have their licence only at the end of their README, or at the head of each file.
  const inReadme = textsOf(/^readme/i).flatMap((text) => /^#*\s*licen[cs]e\s*$[^]*/im.exec(text) ?? []);
  const heads = files
    .filter((file) => folderOf(file) === folder)
    .flatMap((file) => /^\/\/ Copyright.*\n(?:\/\/.*\n)*/.exec(readFileSync(file, 'utf8')) ?? []);
  return [...new Set([...inReadme, ...heads])].join('\n\n');
}

/** The packages that the given bundled files came from, each version once. */
export function bundledPackages(files) {
  const folders = files.filter(folderOf).flatMap((file) =>
    // A minified file is a bundle itself, with its package's dependencies inside.
    /\.min\.m?js$/.test(file) ? withDependencies(folderOf(file)) : [folderOf(file)],
  );
  const packages = [...new Set(folders)].map((folder) => {
    const { name, version, license } = manifestIn(folder);
    return [`${name}@${version}`, { name, version, license, text: licenceTextIn(folder, files) }];
  });
  return [...new Map(packages.sort(([a], [b]) => (a < b ? -1 : 1))).values()];
}

export function licenceNotices(packages) {
  const notices = packages.map(({ name, version, license, text }) => `${name} ${version} (${license})\n\n${text}`);
  return `${notices.join(`\n\n${'-'.repeat(80)}\n\n`)}\n`;
}

/** In CycloneDX's form. It has the versions that were bundled, which an install may resolve differently. */
export function billOfMaterials(product, packages) {
  const component = (type, { name, version, license }) => ({
    type,
    name,
    version,
    purl: `pkg:npm/${name.replace('@', '%40')}@${version}`,
    licenses: [{ expression: license }],
  });
  const bill = {
    bomFormat: 'CycloneDX',
    specVersion: '1.5',
    version: 1,
    metadata: { component: component('application', product) },
    components: packages.map((one) => component('library', one)),
  };
  return `${JSON.stringify(bill, null, 2)}\n`;
}
