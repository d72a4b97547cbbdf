package com.example.tienda.producto;

import com.example.tienda.comun.NoEncontradoException;
import java.util.List;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

@Service
@Transactional(readOnly = true)
public class ProductoService {
  private final ProductoRepository repositorio;

  public ProductoService(ProductoRepository repositorio) {
    this.repositorio = repositorio;
  }

  public List<ProductoDto> listar() {
    return repositorio.findAll().stream().map(ProductoService::aDto).toList();
  }

  public ProductoDto buscar(Long id) {
    return repositorio
        .findById(id)
        .map(ProductoService::aDto)
        .orElseThrow(() -> new NoEncontradoException("Producto", id));
  }

  @Transactional
  public ProductoDto crear(ProductoDto datos) {
    return aDto(repositorio.save(new Producto(datos.nombre(), datos.precio())));
  }

  private static ProductoDto aDto(Producto producto) {
    return new ProductoDto(producto.getId(), producto.getNombre(), producto.getPrecio());
  }
}
