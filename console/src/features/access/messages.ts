import { defineMessages } from "@/i18n/catalog";

export const messages = defineMessages({
  addGrant: { en: "Grant", zh: "添加授权" },
  changeMode: { en: "Change the access mode", zh: "修改访问模式" },
  check: { en: "Check", zh: "查询" },
  checkFile: { en: "Can a person retrieve this file?", zh: "某人能否检索此文件？" },
  checkPerson: { en: "What can a person retrieve?", zh: "某人能检索哪些文件？" },
  entryAllows: { en: "Allows", zh: "允许" },
  entryApplies: { en: "Applies to this person", zh: "是否包含此人" },
  entryDenies: { en: "Denies", zh: "拒绝" },
  file: { en: "File", zh: "文件" },
  folderHint: {
    en: "Covers later files too. Empty means the whole base.",
    zh: "也涵盖之后加入的文件。留空表示整个知识库。",
  },
  folderTarget: { en: "Folder {folder}", zh: "文件夹 {folder}" },
  grants: { en: "Grants", zh: "授权" },
  grantsEnforced: {
    en: "People retrieve only the files that are granted to them, administrators too.",
    zh: "任何人（包括管理员）只能检索被授权的文件。",
  },
  grantsIgnored: {
    en: "Grants have no effect while the base is open to all viewers.",
    zh: "知识库对所有查看者开放时，授权不生效。",
  },
  kind: { en: "Kind", zh: "类型" },
  noFiles: { en: "This person can retrieve no file here.", zh: "此人无法检索这里的任何文件。" },
  noGrants: {
    en: "Nothing is granted yet. Grant a folder to a group to cover many files at once.",
    zh: "还没有授权。把文件夹授权给用户组即可一次涵盖多个文件。",
  },
  revoke: { en: "Revoke", zh: "撤销" },
  revokeBase: {
    en: "This grant covers the whole base. {grantee} loses it for every file.",
    zh: "此授权涵盖整个知识库，{grantee} 将失去对所有文件的这项授权。",
  },
  revokeFile: {
    en: "{grantee} loses this grant on “{name}” with the next request.",
    zh: "从下一次请求起，{grantee} 将失去对“{name}”的这项授权。",
  },
  revokeFolder: {
    en: "This grant covers the whole folder “{folder}”. {grantee} loses it for every file in that folder.",
    zh: "此授权涵盖整个文件夹“{folder}”，{grantee} 将失去对其中所有文件的这项授权。",
  },
  sourceDecides: {
    en: "The permissions in this file's source decide who can read it. Grants do not apply.",
    zh: "此文件的访问权限由来源系统决定，授权对其不生效。",
  },
  sourceEntry: { en: "Entry in the source", zh: "来源系统中的条目" },
  staged: {
    en: "Prepare it now. All viewers can still retrieve every file.",
    zh: "预先创建。所有查看者目前仍可检索全部文件。",
  },
  throughAgents: {
    en: "This person has no role on this base, and retrieves these files only through: {agents}",
    zh: "此人在此知识库上没有角色，只能通过以下智能体检索这些文件：{agents}",
  },
  tokenGroups: { en: "Groups in the user's token", zh: "用户令牌中的用户组" },
  tokenGroupsHint: { en: "One on each line.", zh: "每行一个。" },
  what: { en: "What", zh: "范围" },
  who: { en: "Who", zh: "授权对象" },
  wholeBase: { en: "The whole base", zh: "整个知识库" },
  why: { en: "Why", zh: "原因" },
});

export const reasonMessages = defineMessages({
  AGENT_FILTER_EXCLUDES: {
    en: "This person has no role on this base, and the filters of their agents exclude the file.",
    zh: "此人在此知识库上没有角色，且其可调用的智能体均通过筛选条件排除了该文件。",
  },
  ALL_CALLERS: { en: "The base is open to all viewers.", zh: "知识库对所有查看者开放。" },
  FILE_DISABLED: { en: "The file is disabled.", zh: "文件已停用。" },
  GRANTED: { en: "A grant covers the file.", zh: "有授权涵盖此文件。" },
  NOT_GRANTED: { en: "No grant covers the file.", zh: "没有授权涵盖此文件。" },
  NOT_SEARCHABLE: {
    en: "The file is not ready, or search is off for the base.",
    zh: "文件尚未就绪，或知识库已停止检索。",
  },
  NO_ROLE_OR_AGENT: {
    en: "This person has no role on this base, and can call no agent that uses it.",
    zh: "此人在此知识库上没有角色，也无法调用使用它的智能体。",
  },
  PRINCIPAL_DISABLED: { en: "The user or the application is disabled.", zh: "该用户或应用已停用。" },
  SOURCE_ALLOWS: { en: "The source's permissions allow it.", zh: "来源系统的权限允许访问。" },
  SOURCE_CONTENT_OUTDATED: {
    en: "The file has changed in its source, and its new content is not searchable yet.",
    zh: "文件在来源系统中已更改，新内容尚不可检索。",
  },
  SOURCE_DENIES: { en: "The source's permissions do not allow it.", zh: "来源系统的权限不允许访问。" },
  SOURCE_PERMISSIONS_STALE: {
    en: "The source's permissions have expired. Run its connector.",
    zh: "来源系统的权限已过期，请运行连接器。",
  },
  SOURCE_PERMISSIONS_UNREADABLE: { en: "The source's permissions could not be read.", zh: "无法读取来源系统的权限。" },
});
