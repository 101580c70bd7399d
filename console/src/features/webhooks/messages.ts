import { defineMessages } from "@/i18n/catalog";

export const messages = defineMessages({
  add: { en: "Add a webhook", zh: "添加 Webhook" },
  allEvents: { en: "All events", zh: "全部事件" },
  attempts: { en: "Attempts", zh: "尝试次数" },
  delete: {
    en: "It receives no further events, and its delivery log is deleted.",
    zh: "将不再接收事件，其投递记录也会被删除。",
  },
  deliveries: { en: "Deliveries", zh: "投递记录" },
  description: {
    en: "Citewell sends a signed request to each of these URLs when something happens.",
    zh: "事件发生时，Citewell 会向这些地址发送带签名的请求。",
  },
  disable: {
    en: "It receives no further events, and its pending deliveries fail.",
    zh: "将不再接收事件，等待中的投递将失败。",
  },
  empty: {
    en: "Add a webhook to hear of finished imports, connector runs and exhausted quotas.",
    zh: "添加 Webhook，即可获知导入完成、连接器运行结果和配额用尽。",
  },
  event: { en: "Event", zh: "事件" },
  events: { en: "Events", zh: "事件" },
  eventsHint: { en: "With none selected, it receives all events.", zh: "不选择则接收全部事件。" },
  hasLeaked: { en: "The old secret has leaked", zh: "旧密钥已泄露" },
  noDeliveries: { en: "Nothing was sent in the last 30 days.", zh: "最近 30 天没有投递记录。" },
  noResponse: { en: "The receiver did not respond.", zh: "接收方没有响应。" },
  overlapHint: {
    en: "Otherwise requests also carry the old signature for one day.",
    zh: "否则请求在一天内仍会同时携带旧签名。",
  },
  responseStatus: { en: "The receiver responded with status {status}.", zh: "接收方返回状态 {status}。" },
  sendAgain: { en: "Send again", zh: "重新发送" },
  sendTest: { en: "Send a test event", zh: "发送测试事件" },
  webhooks: { en: "Webhooks", zh: "Webhook" },
});

export const eventNames = defineMessages({
  "import.finished": { en: "Import finished", zh: "导入完成" },
  "import.failed": { en: "Import failed", zh: "导入失败" },
  "connector_run.finished": { en: "Connector run finished", zh: "连接器运行结束" },
  "permissions.lapsed": { en: "Source permissions lapsed", zh: "来源权限已过期" },
  "quota.exhausted": { en: "Quota exhausted", zh: "配额用尽" },
  "webhook.test": { en: "Test event", zh: "测试事件" },
});

export const deliveryStateNames = defineMessages({
  PENDING: { en: "Pending", zh: "等待中" },
  DELIVERED: { en: "Delivered", zh: "已送达" },
  FAILED: { en: "Failed", zh: "失败" },
});
