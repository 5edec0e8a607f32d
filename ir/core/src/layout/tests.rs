use super::*;
use crate::{DType, ExecScope, Range, Var};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use Axis::{LaneId, Memory, Tx, WarpId, WgId};

fn layout(shard: &[(i64, i64, Axis)]) -> Layout {
    Layout::of_shard(shard.iter().map(|&(extent, stride, axis)| LayoutIter::new(extent, stride, axis)).collect())
}

fn exprs(numbers: &[i64]) -> Vec<Expr> {
    numbers.iter().map(|&number| number.into()).collect()
}

fn swizzled(layout: Layout) -> Layout {
    Layout { swizzle: Some(Swizzle { per_element: 3, swizzle_len: 3, atom_len: 3, inner: true }), ..layout }
}

/// The address and the flat thread of an element, by the definition and in plain integers.
fn place(layout: &Layout, mut flat: i64) -> (i64, i64) {
    let number = |expr: &Expr| expr.as_int().unwrap();
    let mut sums: BTreeMap<Axis, i64> = layout.offset.iter().map(|(&axis, offset)| (axis, number(offset))).collect();
    for iter in layout.shard.iter().rev() {
        *sums.entry(iter.axis).or_default() += flat % number(&iter.extent) * number(&iter.stride);
        flat /= number(&iter.extent);
    }
    let on = |axis| sums.get(&axis).copied().unwrap_or(0);
    let address = layout.swizzle.map_or(on(Memory), |swizzle| number(&swizzle.apply(&on(Memory).into())));
    (address, on(Tx) + 32 * on(WarpId) + on(LaneId))
}

fn places(layout: &Layout) -> Vec<(i64, i64)> {
    (0..layout.size().as_int().unwrap()).map(|flat| place(layout, flat)).collect()
}

/// A layout, and a shape of two dimensions that it can be split into.
fn shaped_layouts() -> impl Strategy<Value = (Layout, [i64; 2])> {
    let iter = (
        1..5_i64,
        prop::sample::select(&[1, 2, 4, 8, 12][..]),
        prop::sample::select(&[Memory, Memory, LaneId, WarpId][..]),
    );
    (prop::collection::vec(iter, 1..5), 0..4_usize, 0..3_i64, any::<bool>()).prop_map(
        |(shard, cut, offset, swizzle)| {
            let (rows, columns) = shard.split_at(cut.min(shard.len()));
            let shape = [rows, columns].map(|part| part.iter().map(|iter| iter.0).product());
            let swizzle = swizzle.then_some(Swizzle { per_element: 1, swizzle_len: 1, atom_len: 2, inner: offset > 0 });
            (Layout { offset: [(Memory, offset.into())].into(), swizzle, ..layout(&shard) }, shape)
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn canonical_forms_and_groups_keep_every_element_in_place((layout, shape) in shaped_layouts()) {
        let canonical = layout.canonicalize();
        prop_assert_eq!(places(&canonical), places(&layout));
        prop_assert_eq!(canonical.canonicalize(), canonical.clone());
        prop_assert_eq!(places(&layout.canonicalize_on_cuda().unwrap()), places(&layout));
        let (grouped, separators) = canonical.group(&exprs(&shape)).unwrap();
        prop_assert_eq!(places(&grouped), places(&layout));
        prop_assert!(Expr::product(&grouped.extents()[..separators[1]]).is_int(shape[0]));
    }

    #[test]
    fn a_coordinate_is_the_place_of_its_element((layout, [rows, columns]) in shaped_layouts(), flat in 0..256_i64) {
        let flat = flat % (rows * columns);
        let address = layout.coordinate(Memory, &exprs(&[flat / columns, flat % columns]), &exprs(&[rows, columns]));
        prop_assert_eq!(address.as_int(), Some(place(&layout, flat).0));
    }

    #[test]
    fn a_slice_keeps_every_element_in_place((layout, shape) in shaped_layouts(), picks in any::<[[u8; 2]; 2]>()) {
        let [rows, columns] = [0, 1].map(|at| {
            let start = i64::from(picks[at][0]) % shape[at];
            start..start + 1 + i64::from(picks[at][1]) % (shape[at] - start)
        });
        let region = [&rows, &columns].map(|range| Range::new(range.start, range.end - range.start));
        if let Some(slice) = layout.slice(&exprs(&shape), &region).unwrap() {
            let inside = rows.flat_map(|row| columns.clone().map(move |column| row * shape[1] + column));
            prop_assert_eq!(places(&slice), inside.map(|flat| place(&layout, flat)).collect::<Vec<_>>());
        }
    }

    #[test]
    fn permuting_groups_transposes((layout, [rows, columns]) in shaped_layouts()) {
        let (grouped, separators) = layout.group(&exprs(&[rows, columns])).unwrap();
        let transposed = (0..rows * columns).map(|flat| place(&layout, flat % rows * columns + flat / rows));
        prop_assert_eq!(places(&grouped.permute_by_groups(&separators, &[1, 0]).unwrap()), transposed.collect::<Vec<_>>());
    }
}

#[test]
fn a_slice_may_carry_into_the_next_tile_only_halfway() {
    let slice =
        |start, length| layout(&[(4, 16, Memory), (8, 1, Memory)]).slice(&exprs(&[32]), &[Range::new(start, length)]);
    let halves = Layout { offset: [(Memory, 6.into())].into(), ..layout(&[(2, 10, Memory), (2, 1, Memory)]) };
    assert_eq!(slice(6_i64, 4_i64), Ok(Some(halves)));
    assert_eq!(slice(5, 5), Ok(None));
}

#[test]
fn symbolic_sizes_and_starts_are_sliced() {
    let [n, k] = ["n", "k"].map(|name| Var::new(name, DType::I32).expr());
    let shape = [2.into(), n.clone(), k.clone()];
    let slice = Layout::row_major(&shape).slice(&shape, &[Range::new(0, 1), Range::new(0, 4), Range::new(0, 64)]);
    let strides: Vec<_> = slice.unwrap().unwrap().shard.into_iter().map(|iter| iter.stride).collect();
    assert_eq!(strides, [simplify(&(&n * &k)), k.clone(), 1.into()]);

    let slice =
        |step: i64| layout(&[(4, 16, Memory), (8, 1, Memory)]).slice(&exprs(&[32]), &[Range::new(&k * step, 4)]);
    assert_eq!(slice(4).unwrap().unwrap().shard, layout(&[(4, 1, Memory)]).shard);
    assert_eq!(slice(2), Ok(None));
}

#[test]
fn a_bare_swizzle_fits_any_shape() {
    let atom = swizzled(layout(&[(512, 1, Memory)]));
    assert_eq!(atom.coordinate(Memory, &exprs(&[15, 40]), &exprs(&[32, 64])).as_int(), Some(976));
    let tiled = swizzled(layout(&[(2, 1024, Memory), (8, 64, Memory), (2, 512, Memory), (64, 1, Memory)]));
    assert_eq!(atom.tile_to(&exprs(&[16, 128]), &exprs(&[8, 64])), Ok(tiled));
    assert!(atom.is_swizzle() && !atom.is_trivial());
}

#[test]
fn packing_undoes_unpacking() {
    let rows = swizzled(layout(&[(8, 72, Memory), (64, 1, Memory)]));
    let halves = rows.unpack(2).unwrap().canonicalize();
    assert_eq!(place(&halves, 2 * 200 + 1).0, 2 * place(&rows, 200).0 + 1);
    assert_eq!(halves.pack(2), Ok(rows.clone()));
    assert!(rows.pack(16).is_err() && rows.pack(3).is_err() && rows.unpack(0).is_err());
}

#[test]
fn thread_axes_must_chain() {
    let spread = |outer| layout(&[(4, 1, outer), (32, 1, LaneId), (2, 1, Memory)]);
    assert_eq!(spread(WarpId).thread_scope(), Ok(Some((ExecScope::Thread, ExecScope::Cta))));
    assert_eq!(spread(WarpId).canonicalize_on_cuda(), Ok(layout(&[(128, 1, Tx), (2, 1, Memory)])));
    assert_eq!(spread(WarpId).storage(), layout(&[(2, 1, Memory)]));
    assert!(spread(WgId).check_well_formed().unwrap_err().0.contains("`laneid` and `wgid` do not chain"));
}

#[test]
fn a_shape_that_cuts_across_the_shards_is_refused() {
    let error = layout(&[(6, 1, Memory), (4, 6, Memory)]).group(&exprs(&[4, 6])).unwrap_err();
    assert_eq!(error.0, "a layout with extents [6, 4] cannot be split into the shape [4, 6]");
}
