import { expect, test } from 'vitest';
import { readManifest } from '../../src/manifest/read.js';

test.for([
  [
    'a: { type: x_y, with: { v: "${{ resources.b.id }}" } }\n  b: { type: x_y, with: { v: "${{ resources.a.id }}" } }',
    'cycle: a needs b needs a',
  ],
  ['a: { type: x_y, with: { v: "${{ resources.a.id }}" } }', 'cycle: a needs a'],
  ['a: { type: x_y }\nproviders: { x: { with: { v: "${{ resources.a.id }}" } } }', 'cycle: a needs a'],
  ['ab: { type: x_y, with: { v: "${{ resources.ac.id }}" } }', 'no resource "ac"; did you mean "ab"?'],
  ['a: { type: x_y, with: { v: "${{ resources.b }}" } }\n  b: { type: x_y }', 'name an attribute'],
  ['a: { type: ../x_y }', 'must be a type such as random_password'],
  ['a: { type: "x_${{ resources.b.id }}" }\n  b: { type: x_y }', 'must be a type such as random_password'],
  ['A: { type: x_y }', 'is not a valid name'],
  ['a: { type: x_y, with: [1] }', 'must be a mapping of attributes'],
  ['a: { type: x_y, provisioner: [] }', 'did you mean "provisioners"?'],
  ['a: { type: x_y, moved_from: b }\n  b: { type: x_y }', 'names b, which is still in the manifest'],
  ['{ a: { type: x_y, moved_from: c }, b: { type: x_y, moved_from: [d, c] } }', 'names c, which has moved to a'],
  ['a: { type: x_y, import: "${{ resources.a.id }}" }', 'cycle: a needs a'],
  ['a: { type: x_y, import: "" }', 'is empty'],
  ['a: { type: x_y, protect: always }', 'must be true or false'],
  ['a: { type: x_y, ignore_changes: [tags..a] }', 'must be an attribute'],
])('%s is refused at its line', ([resources, cause]) => {
  expect(readManifest(`app: shop\nresources:\n  ${resources}`).faults).toMatchObject([
    { line: 3, cause: expect.stringContaining(cause) },
  ]);
});
