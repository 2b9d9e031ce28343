import { scattered } from './names.ts';

export default scattered(20);
