import { defineMessages } from "@/i18n/catalog";

export const messages = defineMessages({
  applicationUserId: { en: "User ID in the application", zh: "在该应用中的用户 ID" },
  everyoneIn: { en: "Everyone in {name}", zh: "{name} 的所有用户" },
  groupName: { en: "Group {name}", zh: "用户组 {name}" },
  platformUsers: { en: "Citewell's own users", zh: "Citewell 平台用户" },
  unknownSubject: {
    en: "No conversations or memories are stored for this ID. Check its spelling.",
    zh: "此 ID 没有已保存的会话或记忆，请核对拼写。",
  },
  usersOf: { en: "User of", zh: "所属" },
});
