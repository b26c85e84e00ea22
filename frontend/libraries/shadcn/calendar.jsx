// shadcn's Calendar, with react-day-picker's props for selecting a day, several days or a range.

import { cn } from "../class_names.js";
import { React } from "../guest_react.js";
import { getIcon } from "../lucide.jsx";
import { Button } from "./controls.jsx";
import { useControllableState } from "./primitives.jsx";

const [ChevronLeft, ChevronRight] = ["ChevronLeft", "ChevronRight"].map(getIcon);
const WEEKDAY_NAMES = ["Su", "Mo", "Tu", "We", "Th", "Fr", "Sa"];

const getDayNumber = (date) => Date.UTC(date.getFullYear(), date.getMonth(), date.getDate());
const addMonths = (date, count) => new Date(date.getFullYear(), date.getMonth() + count, 1);

/** `matcher` is a boolean, a date, a predicate, `{ from, to }`, `{ before, after }`, `{ dayOfWeek }` or a list. */
function matchesDay(matcher, day) {
  if (!matcher || matcher === true) return Boolean(matcher);
  if (Array.isArray(matcher)) return matcher.some((item) => matchesDay(item, day));
  if (typeof matcher === "function") return matcher(day);
  const compareTo = (date) => date ? getDayNumber(day) - getDayNumber(date) : NaN;
  if (matcher instanceof Date) return compareTo(matcher) === 0;
  const { from, to = from, before, after, dayOfWeek } = matcher;
  if (from) return compareTo(from) >= 0 && compareTo(to) <= 0;
  if (before > after) return compareTo(before) < 0 && compareTo(after) > 0;
  return compareTo(before) < 0 || compareTo(after) > 0 || [dayOfWeek].flat().includes(day.getDay());
}

function getNextSelection(mode, selection, day, isRequired) {
  if (mode === "multiple") {
    const days = selection ?? [];
    return matchesDay(days, day) ? days.filter((other) => !matchesDay(other, day)) : [...days, day];
  }
  if (mode !== "range") return matchesDay(selection, day) && !isRequired ? undefined : day;
  const { from, to } = selection ?? {};
  if (!from || to) return { from: day, to: undefined };
  return day < from ? { from: day, to: from } : { from, to: day };
}

function Month({ month, weekStartsOn, renderDay }) {
  const offset = (month.getDay() - weekStartsOn + 7) % 7;
  const dayCount = new Date(month.getFullYear(), month.getMonth() + 1, 0).getDate();
  return (
    <div className="grid grid-cols-[repeat(7,2rem)] content-start gap-y-1 text-center text-sm">
      <div className="col-span-7 font-medium leading-8">
        {month.toLocaleDateString("en-US", { month: "long", year: "numeric" })}
      </div>
      {WEEKDAY_NAMES.map((name, index) => (
        <div key={name} className="text-xs text-muted-foreground">{WEEKDAY_NAMES[(index + weekStartsOn) % 7]}</div>
      ))}
      {offset > 0 && <div style={{ gridColumn: `span ${offset}` }} />}
      {Array.from({ length: dayCount }, (_, index) => {
        return renderDay(new Date(month.getFullYear(), month.getMonth(), index + 1));
      })}
    </div>
  );
}

export function Calendar({ mode, selected, onSelect, numberOfMonths = 1, weekStartsOn = 0, ...props }) {
  const [ownSelection, setOwnSelection] = React.useState(selected);
  const selection = onSelect ? selected : ownSelection;
  const initialDate = [props.defaultMonth, selected?.from, selected].flat().find((date) => date instanceof Date);
  const [month, setMonth] = useControllableState(props.month, initialDate ?? new Date(), props.onMonthChange);

  function renderDay(day) {
    const isSelected = matchesDay(selection, day);
    const modifierNames = Object.keys(props.modifiers ?? {}).filter((name) => matchesDay(props.modifiers[name], day));
    const selectDay = () => {
      props.onDayClick?.(day);
      return (onSelect ?? setOwnSelection)(getNextSelection(mode, selection, day, props.required), day);
    };
    return (
      <Button
        key={day.getTime()}
        type="button"
        variant={isSelected ? "default" : matchesDay(new Date(), day) ? "secondary" : "ghost"}
        className={cn("size-8 p-0 font-normal", modifierNames.map((name) => props.modifiersClassNames?.[name]))}
        style={Object.assign({}, ...modifierNames.map((name) => props.modifiersStyles?.[name]))}
        aria-label={day.toDateString()}
        aria-pressed={isSelected}
        disabled={matchesDay([props.disabled, { before: props.fromDate }, { after: props.toDate }], day)}
        onClick={selectDay}
      >
        {day.getDate()}
      </Button>
    );
  }

  const renderMonthButton = (Icon, label, monthCount, side) => (
    <Button
      type="button"
      variant="ghost"
      className={`absolute top-3 size-8 p-0 ${side}`}
      aria-label={label}
      onClick={() => setMonth(addMonths(month, monthCount))}
    >
      <Icon size={16} />
    </Button>
  );
  return (
    <div className={cn("relative flex w-fit flex-wrap gap-4 p-3", props.className)}>
      {renderMonthButton(ChevronLeft, "Previous month", -1, "left-3")}
      {renderMonthButton(ChevronRight, "Next month", 1, "right-3")}
      {Array.from(
        { length: numberOfMonths },
        (_, index) => (
          <Month key={index} month={addMonths(month, index)} weekStartsOn={weekStartsOn} renderDay={renderDay} />
        ),
      )}
    </div>
  );
}
