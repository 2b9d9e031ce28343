/** Whose permissions the simulated kernel goes by. Asking the real one at each last recovery would cost a tenth of it. */
export const user = { real: 0, effective: 0 };

export function noteUser(): void {
  user.real = process.getuid?.() ?? 0;
  user.effective = process.geteuid?.() ?? 0;
}

noteUser();
