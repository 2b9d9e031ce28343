// Builds the new file beside the old one. To copy it over after an EXDEV would be a write in place.
import { replaceSync } from './durable.mjs';
import reported from './shogihome.mjs';

export default { ...reported, apply: (file, theme) => replaceSync(file, JSON.stringify(theme)) };
