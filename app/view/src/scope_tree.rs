//! A kernel's thread hierarchy, with the ids that count each level.

use crate::text::{join, line_of};
use petgraph::graphmap::DiGraphMap;
use std::collections::BTreeMap;
use tirx_ir::scope::{Derivation, ScopeIds};
use tirx_ir::{ExecScope, ScopeBinding, StmtId, StmtKind, ThreadTag, visit};
use tirx_lowering::{DeviceRegion, Trace};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ScopeTree {
    /// The source line of its `T.device_entry()`.
    pub line: Option<usize>,
    /// Edges run from parent to child: each binding that is declared, and each inferred one between adjacent levels.
    pub graph: DiGraphMap<ExecScope, ScopeEdge>,
    /// `("grid", "4 × 2")`, then cluster and block. Empty where the ids do not settle the launch.
    pub launch: Vec<(&'static str, String)>,
    /// How many there are of a level: `8 in a CTA`.
    pub totals: BTreeMap<ExecScope, String>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ScopeEdge {
    pub binding: ScopeBinding,
    /// `4`, or `4 × 2`. None where nothing gives it.
    pub extent: Option<String>,
    /// How the extent follows from others, where it is not written: `256 threads per CTA ÷ 32 threads per warp`.
    pub inferred: Option<String>,
    /// The same in numbers alone: `256 ÷ 32`.
    pub arithmetic: Option<String>,
    /// Empty where no id counts this level.
    pub definitions: Vec<Definition>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Definition {
    pub ids: Vec<String>,
    pub line: Option<usize>,
    /// Whether it leaves its extent to the others.
    pub deferred: bool,
    pub preferred: Option<String>,
}

impl ScopeTree {
    /// One for each `T.device_entry()`.
    pub fn all(trace: &Trace) -> Vec<Self> {
        trace.regions.iter().map(|region| Self::new(trace, region)).collect()
    }

    /// Which of [`Self::all`] holds a source statement.
    pub fn index_of(trace: &Trace, stmt: StmtId) -> Option<usize> {
        let holds = |region: &DeviceRegion| match trace.stages[0].statement(region.entry).map(|entry| entry.kind()) {
            Some(StmtKind::DeviceEntry(body)) => {
                region.entry == stmt || visit::statements(body).any(|inner| inner.id() == stmt)
            }
            _ => false,
        };
        trace.regions.iter().position(holds)
    }

    fn new(trace: &Trace, region: &DeviceRegion) -> Self {
        let ids = &region.scope_ids;
        let mut graph = DiGraphMap::new();
        for binding in ids.declared.iter().map(|declared| declared.def.scope) {
            graph.add_edge(binding.parent(), binding.child(), ScopeEdge::new(trace, ids, binding));
        }
        if ids.extent(ScopeBinding::KernelCluster).is_some() {
            graph.add_node(ExecScope::Kernel);
        }
        if ids.extent(ScopeBinding::CtaThread).is_some() {
            graph.add_node(ExecScope::Cta);
        }
        let mut spine: Vec<_> = graph.nodes().filter(|&scope| scope != ExecScope::CtaPair).collect();
        spine.sort();
        for binding in spine.windows(2).filter_map(|pair| ScopeBinding::between(pair[0], pair[1])) {
            graph.add_edge(binding.parent(), binding.child(), ScopeEdge::new(trace, ids, binding));
        }
        let line = trace.stages[0].statement(region.entry).and_then(|entry| line_of(trace, entry));
        let totals = graph.nodes().filter_map(|level| Some((level, total(ids, level)?))).collect();
        Self { line, graph, launch: launch(ids), totals }
    }

    /// Outermost first.
    pub fn levels(&self) -> Vec<ExecScope> {
        let mut levels: Vec<_> = self.graph.nodes().collect();
        levels.sort();
        levels
    }

    /// The edges that end at a level, that from the farthest parent first.
    pub fn edges_into(&self, child: ExecScope) -> Vec<&ScopeEdge> {
        let mut edges: Vec<_> = self.graph.edges_directed(child, petgraph::Incoming).map(|(_, _, edge)| edge).collect();
        edges.sort_by_key(|edge| edge.binding.parent());
        edges
    }
}

impl ScopeEdge {
    fn new(trace: &Trace, ids: &ScopeIds, binding: ScopeBinding) -> Self {
        let extent = ids.extent(binding);
        let total = |binding| ids.extent(binding).map(|extent| factor(&extent.total)).unwrap_or_default();
        let arithmetic = extent.and_then(|extent| match extent.derivation {
            Derivation::Declared(_) => None,
            Derivation::Product(outer, inner) => Some(format!("{} × {}", total(outer), total(inner))),
            Derivation::Quotient(whole, part) => Some(format!("{} ÷ {}", total(whole), total(part))),
        });
        let definitions =
            ids.declared.iter().filter(|declared| declared.def.scope == binding).map(|declared| Definition {
                ids: declared.def.def_ids.iter().map(|id| id.name().to_owned()).collect(),
                line: line_of(trace, &declared.stmt),
                deferred: declared.def.extents.is_none(),
                preferred: declared.def.preferred_extents.as_ref().map(|extents| join(extents, " × ")),
            });
        Self {
            binding,
            extent: extent.map(|extent| product(&extent.axes)),
            inferred: extent.filter(|_| arithmetic.is_some()).map(|extent| ids.explain(extent.derivation)),
            arithmetic,
            definitions: definitions.collect(),
        }
    }
}

fn total(ids: &ScopeIds, level: ExecScope) -> Option<String> {
    let (within, place) =
        if level > ExecScope::Cta { (ExecScope::Cta, "a CTA") } else { (ExecScope::Kernel, "the grid") };
    Some(format!("{} in {place}", ids.extent(ScopeBinding::between(within, level)?)?.total.as_int()?))
}

fn factor(expr: &tirx_ir::Expr) -> String {
    let text = expr.to_string();
    if text.contains(' ') { format!("({text})") } else { text }
}

fn product(axes: &[tirx_ir::Expr]) -> String {
    if let [only] = axes { only.to_string() } else { join(axes.iter().map(factor), " × ") }
}

fn launch(ids: &ScopeIds) -> Vec<(&'static str, String)> {
    let shape = ids.launch_shape().unwrap_or_default();
    let families: [(_, fn(_) -> _); 3] =
        [("grid", ThreadTag::Block), ("cluster", ThreadTag::ClusterCta), ("block", ThreadTag::Thread)];
    let extents =
        |tag: fn(_) -> _| tirx_ir::Dim::ALL.iter().filter_map(|&dim| shape.get(&tag(dim)).cloned()).collect::<Vec<_>>();
    families
        .into_iter()
        .map(|(name, tag)| (name, product(&extents(tag))))
        .filter(|(_, text)| !text.is_empty())
        .collect()
}
