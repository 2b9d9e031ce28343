// The old text stays until the new text is whole.
import { replace } from './durable.mjs';
import reported from './vscode.mjs';

export default { ...reported, apply: replace };
