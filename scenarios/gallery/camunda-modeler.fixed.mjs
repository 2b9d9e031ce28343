// Saves before it quits.
import reported, { save } from './camunda-modeler.mjs';

export default {
  ...reported,
  close(app) {
    save(app);
    process.exit(0);
  },
};
