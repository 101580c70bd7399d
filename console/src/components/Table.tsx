import type { ReactNode } from "react";
import { common } from "@/i18n/common";
import { ActionButtons, ActionMenu, filterActions, type OptionalAction } from "./actions";

export interface Column<Item> {
  header: string;
  /** Replaces `header` on the screen, for example with a checkbox. */
  headerContent?: ReactNode;
  render: (item: Item, index: number) => ReactNode;
  /** "number" aligns right, "narrow" shrinks to the content, and "nowrap" keeps one line. */
  layout?: "number" | "narrow" | "nowrap";
}

export interface TableProps<Item> {
  label: string;
  columns: (Column<Item> | false)[];
  getKey?: (item: Item) => string;
  /** One or two actions are buttons. More are a menu, which `getName` labels. */
  getActions?: (item: Item) => OptionalAction[];
  getName?: (item: Item) => string;
}

const MAX_INLINE_ACTIONS = 2;

function getDefaultKey(item: unknown, index: number): string {
  return String(typeof item === "object" && item !== null && "id" in item ? item.id : index);
}

export function Table<Item>({
  label,
  items,
  columns,
  getKey,
  getActions,
  getName,
}: TableProps<Item> & { items: Item[] }) {
  const visibleColumns = columns.filter((column) => column !== false);
  const actionsByRow = items.map((item) => filterActions(getActions?.(item) ?? []));
  const maxActionCount = Math.max(0, ...actionsByRow.map((actions) => actions.length));
  const renderActions = (item: Item, actions: OptionalAction[] = []) =>
    maxActionCount > MAX_INLINE_ACTIONS ? (
      <ActionMenu label={getName ? common.actionsFor({ name: getName(item) }) : common.actions} actions={actions} />
    ) : (
      <ActionButtons variant="quiet" actions={actions} />
    );
  return (
    <div className="table-container">
      <table className="table" aria-label={label}>
        <thead>
          <tr>
            {visibleColumns.map(({ header, headerContent, layout }, index) => (
              <th key={index} scope="col" className={layout} data-has-control={headerContent ? true : undefined}>
                {headerContent ?? header}
              </th>
            ))}
            {maxActionCount > 0 && (
              <th scope="col">
                <span className="visually-hidden">{common.actions}</span>
              </th>
            )}
          </tr>
        </thead>
        <tbody>
          {items.map((item, rowIndex) => (
            <tr key={getKey?.(item) ?? getDefaultKey(item, rowIndex)}>
              {visibleColumns.map(({ header, headerContent, layout, render }, index) => (
                <td key={index} className={layout} data-label={headerContent ? undefined : header}>
                  <div>{render(item, rowIndex)}</div>
                </td>
              ))}
              {maxActionCount > 0 && <td className="row-actions">{renderActions(item, actionsByRow[rowIndex])}</td>}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
