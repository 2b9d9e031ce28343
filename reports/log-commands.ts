/** The first character of what a CI system would obey, if it met it in its log. */
const COMMANDS = [
  // GitHub Actions, and the runners that follow it
  /:(?=:)(?<=^[^\S\r\n]*:)/gm,
  // GitHub's older form, Azure Pipelines and TeamCity, anywhere in a line
  /#(?=#(?:vso|teamcity)?\[)/gi,
  // GitLab and Travis
  /(?<=section_(?:start|end)|travis_(?:fold|time)):/g,
  // Buildkite
  /^[-+~^](?=[-+~^]{2} )/gm,
];

/** Text that can go to a log. The character is spelled out as JSON would, so JSON keeps its meaning. */
export function withoutLogCommands(text: string): string {
  const spelled = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return COMMANDS.reduce((safer, command) => safer.replaceAll(command, spelled), text);
}
