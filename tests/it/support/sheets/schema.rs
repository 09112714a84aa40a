//! The part of the API's message types that the fake knows. A body or a mask that names anything
//! else is refused, so a misspelling cannot pass and an unmodelled feature cannot seem to work.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde_json::Value as Json;

use super::failure::{Answer, invalid};

/// A type, then its fields. `name:Type`, with `*` for a list and `A|B` for an enum; a bare name
/// is text. `Opaque` types are never sent, and a mask may name anything in them.
const TYPES: &str = "
BatchUpdate requests:*Request includeSpreadsheetInResponse:bool responseRanges:*text
  responseIncludeGridData:bool;
BatchReply spreadsheetId replies:*Opaque updatedSpreadsheet:Spreadsheet;
GetByFilter dataFilters:*DataFilter includeGridData:bool excludeTablesInBandedRanges:bool;
ValuesByFilter dataFilters:*DataFilter majorDimension:ROWS|COLUMNS
  valueRenderOption:FORMATTED_VALUE|UNFORMATTED_VALUE|FORMULA
  dateTimeRenderOption:SERIAL_NUMBER|FORMATTED_STRING;
ValuesReply spreadsheetId valueRanges:*ValueRange;
MatchedReply spreadsheetId valueRanges:*MatchedRange;
MatchedRange valueRange:ValueRange dataFilters:*DataFilter;
ValueRange range majorDimension values;
DataFilter a1Range gridRange:GridRange;
Request addSheet:AddSheet deleteSheet:DeleteSheet updateSheetProperties:UpdateSheet
  updateDimensionProperties:UpdateDimension insertDimension:InsertDimension
  deleteDimension:DeleteDimension appendDimension:AppendDimension updateCells:UpdateCells
  copyPaste:CopyPaste addNamedRange:AddNamedRange deleteNamedRange:DeleteNamedRange;
AddSheet properties:SheetProperties;
DeleteSheet sheetId:int;
UpdateSheet properties:SheetProperties fields;
UpdateDimension range:DimensionRange properties:DimensionProperties fields;
InsertDimension range:DimensionRange inheritFromBefore:bool;
DeleteDimension range:DimensionRange;
AppendDimension sheetId:int dimension:ROWS|COLUMNS length:int;
UpdateCells start:GridCoordinate range:GridRange rows:*RowData fields;
CopyPaste source:GridRange destination:GridRange pasteOrientation:NORMAL|NORMAL
  pasteType:PASTE_NORMAL|PASTE_VALUES|PASTE_FORMAT|PASTE_FORMULA;
AddNamedRange namedRange:NamedRange;
DeleteNamedRange namedRangeId;
NamedRange namedRangeId name range:GridRange;
GridRange sheetId:int startRowIndex:int endRowIndex:int startColumnIndex:int endColumnIndex:int;
GridCoordinate sheetId:int rowIndex:int columnIndex:int;
DimensionRange sheetId:int dimension:ROWS|COLUMNS startIndex:int endIndex:int;
DimensionProperties hiddenByFilter:bool hiddenByUser:bool pixelSize:int;
Spreadsheet spreadsheetId spreadsheetUrl properties:BookProperties sheets:*Sheet
  namedRanges:*NamedRange developerMetadata:*Opaque;
BookProperties title locale timeZone autoRecalc;
Sheet properties:SheetProperties data:*GridData merges:*GridRange protectedRanges:*Protected
  tables:*Table basicFilter:Opaque filterViews:*Opaque charts:*Opaque developerMetadata:*Opaque;
SheetProperties sheetId:int title index:int sheetType:GRID|OBJECT hidden:bool
  gridProperties:GridProperties;
GridProperties rowCount:int columnCount:int frozenRowCount:int frozenColumnCount:int;
Protected protectedRangeId:int range:GridRange namedRangeId tableId description warningOnly:bool
  requestingUserCanEdit:bool unprotectedRanges:*GridRange editors:Opaque;
Table tableId name range:GridRange columnProperties:*TableColumn rowsProperties:Opaque;
TableColumn columnIndex:int columnName columnType dataValidationRule:Rule;
GridData startRow:int startColumn:int rowData:*RowData rowMetadata:*DimensionProperties
  columnMetadata:*DimensionProperties;
RowData values:*CellData;
CellData userEnteredValue:ExtendedValue effectiveValue:ExtendedValue formattedValue note hyperlink
  userEnteredFormat:CellFormat effectiveFormat:CellFormat dataValidation:Rule pivotTable:Opaque
  textFormatRuns:*Opaque chipRuns:*Opaque;
ExtendedValue stringValue numberValue:number boolValue:bool formulaValue errorValue:Opaque;
CellFormat numberFormat:NumberFormat textFormat:TextFormat wrapStrategy horizontalAlignment
  verticalAlignment;
NumberFormat type:TEXT|NUMBER|PERCENT|CURRENCY|DATE|TIME|DATE_TIME|SCIENTIFIC pattern;
TextFormat bold:bool italic:bool fontSize:int;
Rule condition:Condition strict:bool showCustomUi:bool inputMessage;
Condition type values:*ConditionValue;
ConditionValue userEnteredValue relativeDate";

type Fields = HashMap<&'static str, &'static str>;

static FIELDS: LazyLock<HashMap<&str, Fields>> = LazyLock::new(|| {
    let message = |text: &'static str| {
        let mut words = text.split_whitespace();
        let name = words.next().unwrap();
        (name, words.map(|word| word.split_once(':').unwrap_or((word, "text"))).collect())
    };
    TYPES.split(';').map(message).collect()
});

/// The type of a field, with its `*` if it is a list.
pub fn field(message: &str, name: &str) -> Option<&'static str> {
    match message.trim_start_matches('*') {
        "Opaque" => Some("Opaque"),
        message => FIELDS.get(message)?.get(name).copied(),
    }
}

pub fn check(value: &Json, kind: &str, place: &str) -> Answer<()> {
    let sound = match value {
        Json::Array(items) if kind.starts_with('*') => {
            return items.iter().try_for_each(|item| check(item, &kind[1..], place));
        }
        Json::Object(fields) if FIELDS.contains_key(kind) => {
            for (name, value) in fields {
                let unknown = || {
                    invalid(format!(
                        "Invalid JSON payload received. Unknown name \"{name}\" at '{place}': \
                         Cannot find field."
                    ))
                };
                check(value, field(kind, name).ok_or_else(unknown)?, name)?;
            }
            !matches!(kind, "Request" | "ExtendedValue" | "DataFilter") || fields.len() <= 1
        }
        Json::String(text) => {
            kind == "text" || (kind.contains('|') && kind.split('|').any(|known| known == text))
        }
        Json::Number(number) => {
            let index = number.as_u64().is_some_and(|n| i32::try_from(n).is_ok());
            kind == "number" || (kind == "int" && index)
        }
        Json::Bool(_) => kind == "bool",
        _ => false,
    };
    if sound {
        Ok(())
    } else {
        Err(invalid(format!("Invalid value at '{place}' ({kind}), {value}")))
    }
}
