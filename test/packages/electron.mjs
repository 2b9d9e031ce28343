// Outside Electron, electron-store needs nothing of it but an absolute `cwd`.
export default {};
