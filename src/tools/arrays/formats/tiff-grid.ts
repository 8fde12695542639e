/** Where the pixels of a GeoTIFF image lie. */
import type { GeoTIFFImage } from "geotiff";
import { FileError, type Coordinate } from "../file-array.js";

/** Whether the stored columns and rows must be reversed for x to run to the right and y upward. */
export interface Grid {
  readonly reversed: readonly [x: boolean, y: boolean];
  readonly coordinates: () => Coordinate[];
}

/** The position of the first pixel's corner, and the step from one pixel to the next. */
type Line = readonly [origin: number, step: number];

/** GeoTIFF's codes. */
const GEOGRAPHIC = 2;
const PIXEL_IS_POINT = 2;
const UNITS: Readonly<Record<number, string | undefined>> = { 9001: "m", 9002: "ft", 9003: "US_survey_foot" };

/** Undefined for a plain picture, and for one that is rotated on the map. */
async function linesOf({ fileDirectory: tags }: GeoTIFFImage): Promise<[x: Line, y: Line] | undefined> {
  const matrix = await tags.loadValue("ModelTransformation");
  const scale = await tags.loadValue("ModelPixelScale");
  const tie = await tags.loadValue("ModelTiepoint");
  if (scale && tie?.length === 6) {
    if (scale[1] < 0) {
      throw new FileError(
        "its pixel height is negative, which some programs take as north up and others as south up",
        "write it again with `gdal_translate`, and check which way up the result is",
      );
    }
    const x: Line = [tie[3] - tie[0] * scale[0], scale[0]];
    return [x, [tie[4] + tie[1] * scale[1], -scale[1]]];
  }
  if (!matrix || matrix[1] !== 0 || matrix[4] !== 0) return undefined;
  const x: Line = [matrix[3], matrix[0]];
  return [x, [matrix[7], matrix[5]]];
}

export async function gridOf(image: GeoTIFFImage): Promise<Grid> {
  const orientation = (await image.fileDirectory.loadValue("Orientation")) ?? 1;
  if (orientation !== 1) {
    const reason = `it has orientation ${orientation}, by which some programs turn the image and others do not`;
    throw new FileError(reason, "save it without that tag");
  }
  const lines = await linesOf(image);
  if (!lines) return { reversed: [false, true], coordinates: () => [] };
  const coordinates = (): Coordinate[] => {
    const keys = image.getGeoKeys() ?? {};
    const centre = keys.GTRasterTypeGeoKey === PIXEL_IS_POINT ? 0 : 0.5;
    const isGeographic = keys.GTModelTypeGeoKey === GEOGRAPHIC;
    return lines.map(([origin, step], axis) => {
      const length = axis === 0 ? image.getWidth() : image.getHeight();
      const values = Float64Array.from({ length }, (_, k) => origin + (k + centre) * step);
      const name = (isGeographic ? ["lon", "lat"] : ["x", "y"])[axis];
      const units = isGeographic ? ["degrees_east", "degrees_north"][axis] : UNITS[keys.ProjLinearUnitsGeoKey];
      return { name, axis, values: step < 0 ? values.reverse() : values, attributes: { ...(units && { units }) } };
    });
  };
  return { reversed: [lines[0][1] < 0, lines[1][1] < 0], coordinates };
}
